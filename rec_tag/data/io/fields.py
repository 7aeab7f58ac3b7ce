"""Fields inside nested cells, as columns with dotted names such as `labels.name`."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from rec_tag.data.io.cells import LIST_TYPES, field_names, fold_name, is_blank
from rec_tag.data.io.table import Table
from rec_tag.errors import DataError


def with_fields(table: Table, names: Iterable[str]) -> Table:
    """The table with a column for each dotted name that is a field. A column of that name wins.

    A field of a list of objects is a list, with an entry for each.
    """
    columns = {
        name: pd.Series(cells, table.frame.index, object)
        for name in {fold_name(name): name for name in names if "." in name}.values()
        if not table.find(name) and (cells := _field(table, name)) is not None
    }
    if not columns:
        return table
    frame = pd.concat([table.frame, pd.DataFrame(columns)], axis=1)
    return replace(table, frame=frame, fields=(*table.fields, *columns))


def nested_names(table: Table) -> list[str]:
    """The dotted names of the fields that the table's first rows have."""
    nested = table.frame.select_dtypes(exclude=["number", "str"])
    return [name for column, cells in nested.items() for name in field_names(str(column), cells)]


def row_for_each(table: Table, field: str) -> Table:
    """A row for each entry of a field that lies in a list, with the other fields of that entry."""
    if field not in table.fields:
        return table
    lists = [name for name in table.fields if table.frame[name].map(_is_list).any()]
    if field not in lists:
        return table
    lists = [name for name in lists if _root(name) == _root(field)]
    frame = table.frame[lists].reset_index(drop=True)
    try:
        entries = frame.explode(lists)
    except ValueError:
        raise DataError(
            f"The lists in {', '.join(lists)} of {table.name} differ in length, so their entries "
            "can't be paired. Name fields of one list."
        ) from None
    rows = table.take(np.asarray(entries.index))
    return replace(rows, frame=rows.frame.assign(**entries.reset_index(drop=True)))


def _field(table: Table, name: str) -> list[Any] | None:
    """Each row's value, or None if the table has no such field."""
    parts = name.split(".")
    for end in range(len(parts) - 1, 0, -1):
        if column := table.find(".".join(parts[:end])):
            path = _Path([fold_name(part) for part in parts[end:]])
            cells = table.frame[column].tolist()
            values = [path.follow(_parsed(cell), 0) for cell in cells]
            return values if path.was_found or not path.was_missed else None
    return None


class _Path:
    """Keys to follow. Where no row has anything to look into, they may still be the right ones."""

    def __init__(self, keys: Sequence[str]) -> None:
        self.keys, self.fold = keys, cache(lambda key: fold_name(str(key)))
        self.was_found = self.was_missed = False

    def follow(self, cell: Any, start: int) -> Any:
        if start == len(self.keys):
            self.was_found = True
            return cell
        if _is_list(cell):
            return [self.follow(entry, start) for entry in cell]
        if isinstance(cell, Mapping):
            values = {self.fold(key): value for key, value in cell.items()}
            for end in range(len(self.keys), start, -1):  # A key may have a dot of its own.
                if (key := ".".join(self.keys[start:end])) in values:
                    return self.follow(values[key], end)
        self.was_missed |= not is_blank(cell)
        return None


def _parsed(cell: Any) -> Any:
    """A CSV file holds nested cells as JSON."""
    if isinstance(cell, str) and cell.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(cell, strict=False)
    return cell


def _is_list(cell: Any) -> bool:
    return isinstance(cell, LIST_TYPES)


def _root(name: str) -> str:
    return fold_name(name.partition(".")[0])
