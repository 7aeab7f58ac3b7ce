"""The tags of one text, where an export spreads them over several columns or rows."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from rec_tag.data.documents.documents import Documents
from rec_tag.data.io.cells import fold_name
from rec_tag.data.io.table import Table
from rec_tag.errors import DataError
from rec_tag.progress import logger

# In a table with no ids, so many rows may add a tag to a text by chance.
MAX_SPREAD_ROWS, MAX_SPREAD_SHARE = 20, 0.25


def with_numbered_repeats(table: Table, targets: Collection[str]) -> Table:
    """Repeated names of a column of tags become `Labels`, `Labels.1` and so on, as in pandas."""
    wanted, seen, names = set(map(fold_name, targets)), Counter[str](), []
    for column in table.frame.columns:
        earlier = seen[column] if fold_name(column) in wanted else 0
        names.append(f"{column}.{earlier}" if earlier else column)
        seen[column] += 1
    return replace(table, frame=table.frame.set_axis(names, axis=1))


def repeats_of(table: Table, column: str) -> list[str]:
    return [name for name in table.frame if re.fullmatch(rf"{re.escape(column)}\.\d+", name)]


def numbered_columns(table: Table, stems: Collection[str]) -> list[str]:
    """Those such as `tag1`, `Tag 2` and `tags/3`."""
    pattern = re.compile(rf"(?:{'|'.join(stems)})[_./-]?\d+")
    return [name for name in table.frame if pattern.fullmatch(fold_name(name))]


def with_joined_rows(documents: Documents) -> Documents:
    """Rows with one id and text become one, with the tags of them all."""
    ids = pd.Series(documents.ids, dtype=object)
    has_id = (ids != "").to_numpy()
    if not (ids.duplicated() & has_id).any():
        return documents
    keys = zip(ids, documents.joined(), np.where(has_id, -1, np.arange(len(ids))), strict=True)
    first_of: dict[tuple, int] = {}
    tags: dict[int, dict[str, None]] = {}
    for row, (key, labels) in enumerate(zip(keys, documents.labels or (), strict=True)):
        tags.setdefault(first_of.setdefault(key, row), {}).update(dict.fromkeys(labels))
    if len(tags) < len(documents):
        logger.info(
            f"Joined the rows of {documents.source} that have one id and text: "
            f"{len(documents):,} rows are {len(tags):,} texts."
        )
    return replace(documents.take(list(tags)), labels=[tuple(row) for row in tags.values()])


def require_whole_rows(documents: Documents) -> None:
    """Without ids, a text that comes again with another tag may be one record or several."""
    labels = documents.labels or []
    if documents.schema.id or documents.features or max(map(len, labels)) > 1:
        return
    texts = documents.joined()
    added = len(set(zip(texts, labels, strict=True))) - len(set(texts))
    if added > max(MAX_SPREAD_ROWS, MAX_SPREAD_SHARE * len(texts)):
        raise DataError(
            f"{added:,} of the {len(texts):,} rows of {documents.source} repeat a text with "
            "another tag, as if there were a row for each. Name the column that tells the records "
            f"apart with --id. To join all equal texts, give --id {documents.schema.text[0]!r}."
        )
