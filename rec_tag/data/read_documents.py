"""Documents to learn from or to score, from any source."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from rec_tag.data import limits
from rec_tag.data.cells import cell_text
from rec_tag.data.document_columns import (
    expected_names,
    find_columns,
    fit_to_trained,
    report_absent_text,
)
from rec_tag.data.document_sources import DocumentSource, table_parts
from rec_tag.data.documents import Documents, Layout
from rec_tag.data.labels import fold_label, merge_spellings, read_classes, read_tags
from rec_tag.data.reading import Reading
from rec_tag.data.tables import Table, concat_tables
from rec_tag.data.tag_cells import SPACE, separators_inside
from rec_tag.errors import DataError
from rec_tag.progress import log

__all__ = ["fold_label", "read_documents", "stream_documents"]


def read_documents(
    source: DocumentSource, reading: Reading, *, multi_label: bool, trained: Layout | None = None
) -> Documents:
    """Read data to learn from or, given the `trained` layout, data to score.

    Data to score needs no labels, and every row keeps its place.
    """
    table = concat_tables(table_parts(source, expected_names(reading, trained), reading.encoding))
    found = find_columns(table, reading, multi_label, trained)
    documents = _unlabelled(table, found, trained, first_row=0)
    if found.target:
        separator = None
        if multi_label:
            labels, separator = read_tags(table, found.target, reading.tag_separator, trained)
        else:
            labels = read_classes(table, found.target)
        layout = replace(documents.layout, tag_separator=separator)
        documents = replace(documents, labels=labels, layout=layout)
    return documents if trained else _for_training(documents, multi_label)


def stream_documents(
    source: DocumentSource, reading: Reading, trained: Layout
) -> Iterator[Documents]:
    """Yield data to predict for in parts, so that memory doesn't grow. Labels are not read."""
    rows = 0
    for table in table_parts(source, expected_names(reading, trained), reading.encoding):
        found = find_columns(table, replace(reading, target=None), True, trained)
        yield _unlabelled(table, found, trained, first_row=rows)
        rows += len(table)


def _unlabelled(table: Table, found: Layout, trained: Layout | None, first_row: int) -> Documents:
    if trained:
        if first_row == 0:
            report_absent_text(table, found.text, trained)
        columns = fit_to_trained(table, found.text, trained)
        found = replace(found, text=trained.text)
    else:
        columns = [table.strings(name).tolist() for name in found.text]
    texts = pd.DataFrame(dict(zip(found.text, columns, strict=True)), dtype="str")
    ids = _ids(table, found.id) if found.id else first_row + np.arange(len(table))
    return Documents(ids, texts, None, found, table.name)


def _ids(table: Table, column: str) -> np.ndarray:
    """Whole numbers stay numbers where the format has them; all else is text."""
    cells = table.frame[column].tolist()
    return np.array([cell if type(cell) is int else cell_text(cell) for cell in cells], object)


def _for_training(documents: Documents, multi_label: bool) -> Documents:
    one, many = ("tag", "tags") if multi_label else ("class", "classes")
    name, layout = documents.source, documents.layout
    has_text = np.any([cells.str.strip() != "" for _, cells in documents.texts.items()], axis=0)
    has_labels = np.array([bool(row) for row in documents.labels or ()], dtype=bool)
    usable = has_text & has_labels
    if not usable.any():
        raise DataError(
            f"{name} has no row with both a text (in {', '.join(layout.text)}) and a {one} "
            f"(in {layout.target}), so there is nothing to learn from."
        )
    if not usable.all():
        log.info(
            f"Left out {np.sum(~usable):,} of {len(usable):,} rows of {name}: "
            f"{np.sum(~has_text):,} with no text, {np.sum(has_text & ~has_labels):,} with no {one}."
        )
        documents = documents.take(usable)

    labels = merge_spellings(documents.labels or [])
    distinct = {label for row in labels for label in row}
    limit = limits.MAX_TAGS if multi_label else limits.MAX_CLASSES
    if len(distinct) > limit:
        raise DataError(
            f"{name} has {len(distinct):,} different {many} in column {layout.target}; the limit "
            f"is {limit:,}. If that is the wrong column, name the right one with --target."
        )

    summary = f"{len(distinct):,} {many} in {layout.target}"
    if multi_label:
        layout = replace(layout, inside_tags=separators_inside(distinct))
        summary += f", {sum(map(len, labels)) / len(labels):.1f} tags per row"
        if separator := layout.tag_separator:
            summary += f", split by {'spaces' if separator == SPACE else repr(separator)}"
    log.info(f"Read {len(labels):,} rows from {name}: text in {', '.join(layout.text)}; {summary}.")
    return replace(documents, labels=labels, layout=layout)
