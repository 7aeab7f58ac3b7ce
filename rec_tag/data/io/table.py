"""A table that remembers where each of its rows came from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Self

import numpy as np
import pandas as pd

from rec_tag.data.io import limits
from rec_tag.data.io.cells import cell_text, field_names, fields_hint, fold_name, is_blank
from rec_tag.errors import DataError

type Row = tuple[int, list[str]]  # The line that a row starts on, and its cells.


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    name: str
    places: np.ndarray  # [rows]: each row's line in the file, or its label in the DataFrame
    unit: str = "line"
    whole_texts: bool = False  # Its format has no columns of its own: `text` is title and body.
    fixed_names: bool = False  # The names of its columns are ours, not the user's.
    files: np.ndarray | None = None  # [rows]: each row's file, if there are several
    fields: tuple[str, ...] = ()  # The columns that were taken out of nested cells.
    # By column: what is wrong with its first cell that has no value, such as a sheet's #N/A.
    faults: Mapping[str, str] = field(default_factory=dict)
    # By column: the names that the file gives to the numbers in it, from 0.
    value_names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.frame)

    def where(self, row: int) -> str:
        file = self.name if self.files is None else self.files[row]
        return f"{file}, {self.unit} {self.places[row]}"

    def take(self, rows: np.ndarray | slice) -> Self:
        """The rows at these positions, in a slice, or under a mask."""
        return replace(
            self,
            frame=self.frame.iloc[rows].reset_index(drop=True),
            places=self.places[rows],
            files=None if self.files is None else self.files[rows],
        )

    def without(self, rows: np.ndarray) -> Self:
        """All but the rows under this mask."""
        return self.take(~rows) if rows.any() else self

    def find(self, *names: str) -> str | None:
        """The real name of the column that matches the earliest of `names`, in any letter case."""
        for name in names:
            found = [column for column in self.frame if fold_name(column) == fold_name(name)]
            if len(found) > 1 and found.count(name) != 1:
                raise DataError(f"{self.name} has {len(found)} columns named {name}. Rename one.")
            if found:
                return name if name in found else found[0]
        return None

    def require_values(self, columns: Iterable[str | None]) -> None:
        """Refuse a fault in one of these columns. In the others, such a cell is just empty."""
        for column in filter(None, columns):
            if column in self.faults:
                raise DataError(self.faults[column])

    def cell_error(self, row: int, column: str, problem: object) -> DataError:
        hint = fields_hint(field_names(column, self.frame[column].iloc[row:]))
        return DataError(f"{self.where(row)}, column {column}: {problem}{hint}")

    def strings(self, column: str) -> np.ndarray:
        """The column as an object array of str, with "" where a cell is missing."""
        codes, values = self.distinct(column)
        return values.to_numpy(object)[codes]

    def distinct(self, column: str) -> tuple[np.ndarray, pd.Series]:
        """The column's different cells as str, and each row's position among them."""
        cells = self.frame[column]
        if cells.dtype == object or isinstance(cells.dtype, pd.ArrowDtype):
            cells = pd.Series(list(self._texts(column)), dtype="str")
        codes, values = pd.factorize(cells, use_na_sentinel=False)
        if cells.dtype.kind in "iu" or cells.dtype == "str":
            return codes, pd.Series(values).astype("str").fillna("")
        return codes, pd.Series(map(cell_text, values), dtype="str")

    def empty_rows(self) -> np.ndarray:
        """[rows] mask of those whose cells are all missing or blank."""
        empty = np.ones(len(self), bool)
        for _, column in self.frame.items():
            cells = column if empty.all() else column[empty]
            if cells.dtype == "str":
                empty[empty] = cells.fillna("").str.strip() == ""
            else:
                empty[empty] = cells.map(is_blank) if cells.dtype == object else cells.isna()
            if not empty.any():
                break
        return empty

    def _texts(self, column: str) -> Iterator[str]:
        for row, cell in enumerate(self.frame[column]):
            try:
                yield cell_text(cell)
            except DataError as error:
                raise self.cell_error(row, column, error) from None


def concat_tables(parts: Iterable[Table]) -> Table:
    first, *_ = tables = list(parts)
    if len(tables) == 1:
        return first
    if any(table.value_names != first.value_names for table in tables):
        raise DataError(f"The files of {first.name} number their labels differently.")
    files = [table.files for table in tables if table.files is not None]
    return replace(
        first,
        frame=pd.concat([table.frame for table in tables], ignore_index=True),
        places=np.concat([table.places for table in tables]),
        files=np.concat(files) if files else None,
        fields=tuple(dict.fromkeys(name for table in tables for name in table.fields)),
        faults={name: fault for table in tables[::-1] for name, fault in table.faults.items()},
    )


def string_table(columns: Sequence[str], rows: Sequence[Row], name: str) -> Table:
    cells = list(zip(*(row for _, row in rows), strict=True)) or [()] * len(columns)
    frame = pd.DataFrame(dict(enumerate(cells)), dtype="str").set_axis(list(columns), axis=1)
    return Table(frame, name, np.array([place for place, _ in rows], int))


def string_parts(columns: Sequence[str], rows: Iterable[Row], name: str) -> Iterator[Table]:
    return (string_table(columns, batch, name) for batch in batches(rows))


def batches[T](rows: Iterable[T]) -> Iterator[list[T]]:
    """At least one batch, even of no rows. The next rows are read only when they are asked for."""
    rest = iter(rows)
    yield list(islice(rest, limits.PART_ROWS))
    while batch := list(islice(rest, limits.PART_ROWS)):
        yield batch
