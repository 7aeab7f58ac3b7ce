"""Documents to learn from or to score, from any source."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from rec_tag.data.documents import spread_tags
from rec_tag.data.documents.columns import (
    USUAL_TARGETS,
    columns_to_learn,
    columns_to_score,
    expected_names,
    fit_to_trained,
)
from rec_tag.data.documents.documents import Documents, Schema
from rec_tag.data.documents.features import read_feature, require_features
from rec_tag.data.documents.label_table import read_label_table
from rec_tag.data.documents.labels import are_numbers, label_columns, merge_spellings, read_labels
from rec_tag.data.documents.measurements import require_labels
from rec_tag.data.documents.separators import SPACE, separators_inside
from rec_tag.data.documents.sources import DocumentSource, table_parts
from rec_tag.data.documents.split_columns import read_groups, read_times
from rec_tag.data.documents.unread import report_unread
from rec_tag.data.io import limits
from rec_tag.data.io.fields import with_fields
from rec_tag.data.io.table import Table, concat_tables
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError
from rec_tag.progress import logger

_VERDICTS = {"accept", "reject", "ignore"}


def read_documents(
    source: DocumentSource,
    read_options: ReadOptions,
    *,
    multi_label: bool,
    trained: Schema | None = None,
) -> Documents:
    """Read data to learn from or, given the `trained` schema, data to score.

    Data to score needs no labels. Without them, every row keeps its place.
    """
    expected = expected_names(read_options, trained)
    table = concat_tables(table_parts(source, expected, read_options, needs_labels=True))
    if multi_label:
        named = filter(None, [read_options.target, trained.target if trained else None])
        table = spread_tags.with_numbered_repeats(table, [*USUAL_TARGETS, *named])
    table = with_fields(table, expected.names)
    if trained:
        found = columns_to_score(table, read_options, trained, multi_label)
    else:
        found = columns_to_learn(table, read_options, multi_label)
        require_features(table, found.features)
    documents = _unlabelled(table, found, trained, first_row=0)
    if not found.target:
        return documents

    if (no_example := table.empty_rows() | _rejected(table, found)).any():
        table, documents = table.without(no_example), documents.take(~no_example)
    untagged = read_options.untagged or (trained.untagged if trained else "keep")
    schema = replace(
        documents.schema,
        tag_separator=read_options.tag_separator,
        untagged=untagged if multi_label else "skip",
    )
    label_table = None if read_options.labels is None else read_label_table(read_options)
    listed = [] if label_table is None else label_table["label"].tolist()
    labels, schema = read_labels(table, schema, multi_label, trained, listed)
    documents = replace(
        documents,
        labels=labels,
        schema=schema,
        label_table=label_table,
        groups=read_groups(table, read_options, is_training=not trained),
        times=None if trained else read_times(table, read_options),
    )
    if multi_label:
        documents = spread_tags.with_joined_rows(documents)
    if trained:
        return documents
    documents = _for_training(documents, multi_label)
    splits = map(table.find, filter(None, [read_options.group, read_options.time_column]))
    used = [*label_columns(table, schema, multi_label), *filter(None, splits)]
    report_unread(table, schema, used)
    return documents


def stream_documents(
    source: DocumentSource, read_options: ReadOptions, trained: Schema
) -> Iterator[Documents]:
    """Yield data to predict for in parts, so that memory doesn't grow. Labels are not read."""
    rows, expected = 0, expected_names(read_options, trained)
    for part in table_parts(source, expected, read_options, needs_labels=False):
        table = with_fields(part, expected.names)
        found = columns_to_score(table, read_options, trained, multi_label=None)
        yield _unlabelled(table, found, trained, first_row=rows)
        rows += len(table)


def _unlabelled(table: Table, found: Schema, trained: Schema | None, first_row: int) -> Documents:
    table.require_values([*found.text, found.id])
    if trained:
        columns = fit_to_trained(table, found.text, trained)
        found = replace(
            found, text=trained.text, features=trained.features, skips_quotes=trained.skips_quotes
        )
    else:
        columns = [table.strings(name).tolist() for name in found.text]
    texts = pd.DataFrame(dict(zip(found.text, columns, strict=True)), dtype="str")
    rows = first_row + np.arange(len(table))
    ids = _ids(table, found.id) if found.id else rows
    features = {name: read_feature(table, name) for name in found.features}
    return Documents(ids, texts, None, found, table.name, features=features, rows=rows)


def _rejected(table: Table, found: Schema) -> np.ndarray:
    """[rows] mask. Prodigy exports the labels that were turned down along with the others."""
    column = table.find("answer")
    if column and column not in (found.target, *found.text):
        answers = table.frame[column].astype("str").fillna("")
        rejected = answers.isin(_VERDICTS - {"accept"}).to_numpy()
        if rejected.any() and answers.isin({*_VERDICTS, ""}).mean() > 0.9:
            logger.info(
                f"Left out {rejected.sum():,} rows of {table.name} whose {column} is reject or "
                "ignore."
            )
            return rejected
    return np.zeros(len(table), bool)


def _ids(table: Table, column: str) -> np.ndarray:
    """Whole numbers stay numbers where the format has them; all else is text."""
    cells = zip(table.frame[column].tolist(), table.strings(column), strict=True)
    return np.array([cell if type(cell) is int else text for cell, text in cells], object)


def _for_training(documents: Documents, multi_label: bool) -> Documents:
    one, many = ("tag", "tags") if multi_label else ("class", "classes")
    name, schema = documents.source, documents.schema
    has_text = np.any([cells.str.strip() != "" for _, cells in documents.texts.items()], axis=0)
    if has_text.any() and documents.features:
        # Features stand in for a text, but a row with no label either is a total or a variant.
        has_cell = np.any([cells != "" for cells in documents.features.values()], axis=0)
        has_text |= has_cell & np.array([*map(bool, documents.labels or ())])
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

    require_labels(documents)
    labels = merge_spellings(documents.labels or [])
    distinct = {label for row in labels for label in row}
    limit = limits.MAX_TAGS if multi_label else limits.MAX_CLASSES
    if len(distinct) > limit:
        raise DataError(
            f"{name} has {len(distinct):,} different {many} in column {schema.target}; the limit "
            f"is {limit:,}. If that is the wrong column, name the right one with --target."
        )

    summary = f"{len(distinct):,} {many} in {schema.target}"
    schema = replace(schema, named_labels=schema.named_labels or not are_numbers(distinct))
    if multi_label:
        spread_tags.require_whole_rows(documents)
        schema = replace(schema, inside_tags=separators_inside(distinct))
        summary += f", {sum(map(len, labels)) / len(labels):.1f} tags per row"
        if untagged := sum(not row for row in labels):
            summary += f", {untagged:,} rows with none"
        if separator := schema.tag_separator:
            summary += f", split by {'spaces' if separator == SPACE else repr(separator)}"
    if schema.features:
        summary += f"; features in {', '.join(schema.features)}"
    logger.info(
        f"Read {len(labels):,} rows from {name}: text in {', '.join(schema.text)}; {summary}."
    )
    return replace(documents, labels=labels, schema=schema)
