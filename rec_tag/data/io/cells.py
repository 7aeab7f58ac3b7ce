"""The values and names in a table as text."""

import re
import reprlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from rec_tag.errors import DataError

LIST_TYPES = (list, tuple, set, frozenset, np.ndarray)
# How databases, pandas and spreadsheets print a missing value, in lower case.
NULLS = ("null", "\\n", "none", "nan", "n/a", "<na>", "#n/a")
SHEET_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!")

_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")
_SEARCHED_ENTRIES, _SEARCHED_DEPTH, _SHOWN_NAMES = 100, 8, 30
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
    if is_nested(cell) or prints_its_address(cell):
        raise DataError(f"{shown(cell)} is nested or an object, not a text.")
    return "" if pd.isna(cell) is True else str(cell)


def prints_its_address(cell: Any) -> bool:
    return (type(cell).__str__, type(cell).__repr__) == _DEFAULT_PRINTING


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


def name_words(name: str) -> set[str]:
    """Those of `event_type` and of `eventType`, in lower case."""
    return {word.lower() for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


def field_names(column: str, cells: Iterable[Any]) -> list[str]:
    """The dotted names of the fields in a column's first cells."""

    def names(name: str, cell: Any, depth: int) -> Iterator[str]:
        if isinstance(cell, Mapping) and depth:
            for key, value in islice(cell.items(), _SEARCHED_ENTRIES):
                yield from names(f"{name}.{key}", value, depth - 1)
        elif isinstance(cell, LIST_TYPES) and depth:
            for entry in islice(cell, _SEARCHED_ENTRIES):
                yield from names(name, entry, depth - 1)
        elif name != column:
            yield name

    return [*dict.fromkeys(names(column, [*islice(cells, _SEARCHED_ENTRIES)], _SEARCHED_DEPTH))]


def fields_hint(names: list[str]) -> str:
    """A sentence to end an error with, if there are fields."""
    listed = ", ".join(name[:80] for name in names[:_SHOWN_NAMES])
    return f" A nested field is named with dots. There are: {listed}." if names else ""
