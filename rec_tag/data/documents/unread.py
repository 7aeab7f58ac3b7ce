"""Naming the columns that training passes over, and that it could learn from."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from rec_tag.data.documents.columns import INDEX_NAMES
from rec_tag.data.documents.documents import Schema
from rec_tag.data.io.column_types import Cells, is_flat
from rec_tag.data.io.fields import nested_names, with_fields
from rec_tag.data.io.table import Table
from rec_tag.progress import logger

SAMPLE_ROWS, MAX_COLUMNS = 2000, 200


def report_unread(table: Table, schema: Schema, used: Collection[str]) -> None:
    """`used` has the columns of the labels and of the splits."""
    used = {*used, *schema.text, *schema.features, schema.id or "", *INDEX_NAMES}
    sample = table.take(slice(None, None, len(table) // SAMPLE_ROWS + 1))
    sample = sample.take(np.any([sample.strings(name) != "" for name in schema.text], axis=0))
    sample = replace(sample, frame=sample.frame.loc[:, ~sample.frame.columns.duplicated()])
    roots = tuple(f"{name.partition('.')[0]}." for name in used)
    fields = [name for name in nested_names(sample) if not name.startswith(roots)]
    sample = with_fields(sample, fields[:MAX_COLUMNS])

    prose, features = [], []
    for name in [name for name in sample.frame if name not in used][:MAX_COLUMNS]:
        if is_flat(sample, name):
            cells = Cells.of(sample, name)
            if cells.type() == "prose" or cells.reads_as_text():
                prose.append(name)
            elif _could_be_feature(cells):
                features.append(name)
    if prose:
        logger.warning(
            f"These columns of {table.name} hold text that is not read: {', '.join(prose)}. To "
            f"learn from them too, give --text {','.join([*schema.text, *prose])!r}."
        )
    if features:
        logger.info(
            f"With --features, classifier and tagger could also learn from {', '.join(features)}."
        )


def _could_be_feature(cells: Cells) -> bool:
    """It varies, and doesn't merely name or number the rows."""
    strings = cells.strings()
    filled = strings[strings != ""]
    if len(set(strings)) < 2:
        return False
    if cells.type() == "number":
        return len(set(filled)) < len(filled) or len(set(np.diff(cells.numbers()))) > 1
    return len(set(filled)) <= len(filled) / 2
