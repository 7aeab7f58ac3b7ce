"""Documents to learn from or to score, from any source."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from rec_tag.data.documents.columns import (
    expected_names,
    find_columns,
    fit_to_trained,
    report_absent_text,
)
from rec_tag.data.documents.documents import Documents, Schema
from rec_tag.data.documents.label_table import read_label_table
from rec_tag.data.documents.labels import fold_label, merge_spellings, read_classes, read_tags
from rec_tag.data.documents.sources import DocumentSource, table_parts
from rec_tag.data.documents.tag_cells import SPACE, separators_inside
from rec_tag.data.io import limits
from rec_tag.data.io.cells import cell_text
from rec_tag.data.io.tables import Table, concat_tables
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError
from rec_tag.progress import logger

__all__ = ["fold_label", "read_documents", "stream_documents"]


def read_documents(
    source: DocumentSource,
    read_options: ReadOptions,
    *,
    multi_label: bool,
    trained: Schema | None = None,
) -> Documents:
    """Read data to learn from or, given the `trained` layout, data to score.

    Data to score needs no labels, and every row keeps its place.
    """
    table = concat_tables(
        table_parts(source, expected_names(read_options, trained), read_options.encoding)
    )
    found = find_columns(table, read_options, multi_label, trained)
    documents = _unlabelled(table, found, trained, first_row=0)
    if found.target:
        separator = None
        if multi_label:
            labels, separator = read_tags(table, found.target, read_options.tag_separator, trained)
        else:
            labels = read_classes(table, found.target)
        default = trained.untagged if trained else "keep"
        untagged = (read_options.untagged or default) if multi_label else "skip"
        schema = replace(documents.schema, tag_separator=separator, untagged=untagged)
        documents = replace(documents, labels=labels, schema=schema)
    if read_options.labels is not None:
        documents = replace(documents, label_table=read_label_table(read_options))
    return documents if trained else _for_training(documents, multi_label)


def stream_documents(
    source: DocumentSource, read_options: ReadOptions, trained: Schema
) -> Iterator[Documents]:
    """Yield data to predict for in parts, so that memory doesn't grow. Labels are not read."""
    rows = 0
    for table in table_parts(source, expected_names(read_options, trained), read_options.encoding):
        found = find_columns(table, replace(read_options, target=None), True, trained)
        yield _unlabelled(table, found, trained, first_row=rows)
        rows += len(table)


def _unlabelled(table: Table, found: Schema, trained: Schema | None, first_row: int) -> Documents:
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
    name, schema = documents.source, documents.schema
    has_text = np.any([cells.str.strip() != "" for _, cells in documents.texts.items()], axis=0)
    has_labels = documents.is_labelled()
    usable = has_text & has_labels
    if not usable.any():
        raise DataError(
            f"{name} has no row with both a text (in {', '.join(schema.text)}) and a {one} "
            f"(in {schema.target}), so there is nothing to learn from."
        )
    if not usable.all():
        logger.info(
            f"Left out {np.sum(~usable):,} of {len(usable):,} rows of {name}: "
            f"{np.sum(~has_text):,} with no text, {np.sum(has_text & ~has_labels):,} with no {one}."
        )
        documents = documents.take(usable)

    labels = merge_spellings(documents.labels or [])
    distinct = {label for row in labels for label in row}
    limit = limits.MAX_TAGS if multi_label else limits.MAX_CLASSES
    if len(distinct) > limit:
        raise DataError(
            f"{name} has {len(distinct):,} different {many} in column {schema.target}; the limit "
            f"is {limit:,}. If that is the wrong column, name the right one with --target."
        )

    summary = f"{len(distinct):,} {many} in {schema.target}"
    if multi_label:
        schema = replace(schema, inside_tags=separators_inside(distinct))
        summary += f", {sum(map(len, labels)) / len(labels):.1f} tags per row"
        if separator := schema.tag_separator:
            summary += f", split by {'spaces' if separator == SPACE else repr(separator)}"
    logger.info(
        f"Read {len(labels):,} rows from {name}: text in {', '.join(schema.text)}; {summary}."
    )
    return replace(documents, labels=labels, schema=schema)
