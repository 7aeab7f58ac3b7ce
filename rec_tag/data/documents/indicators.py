"""Labels given as 0 and 1: in a multi-hot list, or in a column for each."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd

from rec_tag.data.io.cells import NULLS, is_nested, shown
from rec_tag.data.io.table import Table
from rec_tag.errors import DataError

_FLAGS = {
    **dict.fromkeys(("1", "1.", "1.0", "true", "t", "yes", "y", "x"), True),
    **dict.fromkeys(("0", "0.", "0.0", "false", "f", "no", "n"), False),
}
_NUMERIC_FLAGS = {flag for flag in _FLAGS if flag[0] in "01"} | {"true", "false", "t", "f"}
_MISSING = {"", "na", *NULLS}


def is_null(cell: str) -> bool:
    """Among lists or flags, such a cell is missing. Among plain tags, `null` may well be a tag."""
    return cell.strip().lower() in _MISSING


def is_filled(row: Sequence[str]) -> bool:
    return not all(map(is_null, row))


def is_indicator(table: Table, column: str) -> bool:
    if table.frame[column].dtype == object and table.frame[column].map(is_nested).any():
        return False
    values = set(table.distinct(column)[1].str.strip().str.lower()) - _MISSING
    return bool(values) and values <= {*_NUMERIC_FLAGS, "yes", "no"}


def hold_flags(table: Table, columns: Sequence[str]) -> bool:
    """Whether most of the filled cells of these columns are 0 or 1, and not names."""
    flags = filled = 0
    for column in columns:
        codes, values = table.distinct(column)
        values = values.str.strip().str.lower()
        flags += values.isin(_FLAGS).to_numpy()[codes].sum()
        filled += (~values.isin(_MISSING)).to_numpy()[codes].sum()
    return bool(2 * flags >= filled)


def hold_values(table: Table, columns: Sequence[str]) -> bool:
    """Whether the cells are probabilities, or marks such as "checked" that recur along a row.

    Numbered columns, such as `tag1` and `tag2`, may repeat a name.
    """
    cells = pd.concat([pd.Series(table.strings(name), dtype="str") for name in columns])
    cells = cells[~cells.str.strip().str.lower().isin(_MISSING)]
    if cells.str.fullmatch(r"0?[.,][0-9]+").mean() > 0.5:
        return True
    if len({re.sub(r"[\W\d_]", "", name).casefold() for name in columns} - {""}) == 1:
        return False
    rows = cells.groupby(level=0)
    sizes = rows.size()
    return bool(np.sum(rows.nunique() < sizes) > np.sum(sizes > 1) / 3)


def from_columns(table: Table, columns: Sequence[str]) -> list[list[str]]:
    """Each row's labels, which are named after the columns. An empty cell counts as 0."""
    labels: list[list[str]] = [[] for _ in range(len(table))]
    for column in columns:
        codes, values = table.distinct(column)
        flags = values.str.strip().str.lower().map(_FLAGS | dict.fromkeys(_MISSING, False))
        if (odd := flags.isna().to_numpy()[codes]).any():
            raise DataError(
                f"{table.where(odd.argmax())}: {values[codes[odd.argmax()]][:60]!r} in column "
                f"{column} should be 0 or 1, as --target names one column for each label."
            )
        for row in np.flatnonzero(flags.to_numpy(bool)[codes]):
            labels[row].append(column)
    return labels


def are_flags(row: Sequence[str]) -> bool:
    return len(row) > 1 and all(cell.strip().lower() in _NUMERIC_FLAGS for cell in set(row))


def multi_hot_length(rows: Sequence[Sequence[str]]) -> int:
    """The length of the lists if they are multi-hot, and 0 if they hold the labels themselves.

    Labels that are numbered may be 0 and 1 too, but no row would then list one twice.
    """
    filled = list(filter(is_filled, rows))
    flags = [row for row in filled if are_flags(row)]
    repeats = any(len(set(row)) < len(row) for row in flags)
    one_hot_pairs = len(flags) == len(filled) and len(set(map(tuple, flags))) > 1
    if len(flags) > len(filled) / 2 and (repeats or one_hot_pairs):
        return Counter(map(len, flags)).most_common(1)[0][0]
    return 0


def require_no_values(rows: Sequence[Sequence[str]], table: Table, column: str) -> None:
    """Lists of one length that repeat a few values, such as [1, -1, -1], don't name labels."""
    repeating = [
        number for number, row in enumerate(rows) if 1 < len(set(row)) < len(row) and all(row)
    ]
    if len(repeating) > max(len(rows) / 2, 1) and len({len(rows[row]) for row in repeating}) == 1:
        cell = shown(table.frame[column].iloc[repeating[0]])
        raise DataError(
            f"{table.where(repeating[0])}: {cell} in column {column} looks like a value for each "
            "label. Write those as 0 and 1, or list the labels that apply."
        )


def from_multi_hot(
    rows: Sequence[Sequence[str]], names: Sequence[str], table: Table, column: str
) -> list[list[str]]:
    for number, row in enumerate(rows):
        if is_filled(row) and (len(row) != len(names) or not are_flags(row)):
            raise DataError(
                f"{table.where(number)}: {shown(table.frame[column].iloc[number])} in column "
                f"{column} should be a list of {len(names):,} zeros and ones, one for each label."
            )
    return [
        list(compress(names, (_FLAGS.get(cell.strip().lower()) for cell in row))) for row in rows
    ]
