"""The values and names in a table as text."""

import re
import reprlib
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from rec_tag.errors import DataError

LIST_TYPES = (list, tuple, set, frozenset, np.ndarray)
FLAT_EXPORT = "Export a flat table, such as Label Studio's CSV or JSON-MIN."
# How databases, pandas and spreadsheets print a missing value, in lower case.
NULLS = ("null", "\\n", "none", "nan", "n/a", "<na>", "#n/a")

_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")
_DEFAULT_PRINTING = (object.__str__, object.__repr__)


def cell_text(cell: Any) -> str:
    """Missing is "", 7.0 is "7", and a list of tokens is joined by spaces.

    Raises:
        DataError: If the cell is an object or a nested list, which has no one text.
    """
    if isinstance(cell, str):
        # JSON can hold half of an emoji that was cut in two, which nothing can encode.
        return str(cell) if cell.isascii() else _HALF_A_CHARACTER.sub("\ufffd", cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    if isinstance(cell, LIST_TYPES) and not any(map(is_nested, cell)):
        return " ".join(map(cell_text, cell))
    prints_its_address = (type(cell).__str__, type(cell).__repr__) == _DEFAULT_PRINTING
    if is_nested(cell) or prints_its_address:
        raise DataError(f"{shown(cell)} is nested or an object, not a text. {FLAT_EXPORT}")
    return "" if pd.isna(cell) is True else str(cell)


def is_nested(cell: Any) -> bool:
    return isinstance(cell, Collection) and not isinstance(cell, str | bytes)


def is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return not len(cell) if is_nested(cell) else pd.isna(cell) is True


def shown(cell: Any) -> str:
    """A cell for an error message, shortened."""
    short = reprlib.Repr()
    short.maxstring = short.maxother = 80
    return short.repr(cell.tolist() if isinstance(cell, np.ndarray) else cell)


def fold_name(column: str) -> str:
    """The key under which column names match: `Item ID` is `item_id`."""
    return "_".join(column.strip().strip('"').casefold().split())
