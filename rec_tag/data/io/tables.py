"""A table from a file or a DataFrame, which remembers where each row came from."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rec_tag.data.io import limits
from rec_tag.data.io.archives import opened, require_unpackable, unreadable
from rec_tag.data.io.cells import cell_text, fold_name
from rec_tag.data.io.delimited import read_delimited
from rec_tag.data.io.json_lines import read_objects
from rec_tag.data.io.lines import Lines, numbered_lines
from rec_tag.data.read_options import Source
from rec_tag.errors import DataError

Row = TypeVar("Row")

PARQUET_SUFFIXES = (".parquet", ".pq")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
SPREADSHEET_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    name: str
    places: np.ndarray  # [rows]: each row's line in the file, or its label in the DataFrame
    unit: str = "line"
    whole_texts: bool = False  # Its format has no columns of its own: `text` is title and body.

    def __len__(self) -> int:
        return len(self.frame)

    def where(self, row: int) -> str:
        return f"{self.name}, {self.unit} {self.places[row]}"

    def find(self, *names: str) -> str | None:
        """The real name of the column that matches the earliest of `names`, in any letter case."""
        for name in names:
            found = [column for column in self.frame if fold_name(column) == fold_name(name)]
            if len(found) > 1 and found.count(name) != 1:
                raise DataError(f"{self.name} has {len(found)} columns named {name}. Rename one.")
            if found:
                return name if name in found else found[0]
        return None

    def strings(self, column: str) -> np.ndarray:
        """The column as an object array of str, with "" where a cell is missing."""
        cells = self.frame[column]
        if cells.dtype == object or isinstance(cells.dtype, pd.ArrowDtype):
            return np.array([cell_text(cell) for cell in cells], dtype=object)
        # Equal cells share one str, which keeps a column of repeated ids small.
        codes, values = pd.factorize(cells)
        texts = values.tolist() if cells.dtype == "str" else map(cell_text, values)
        return np.array([*texts, ""], dtype=object)[codes]


def read_table(
    source: Source,
    *,
    expected: Collection[str],
    encoding: str = "utf-8",
    name: str = "the DataFrame",
) -> Table:
    """Read a whole table. `expected` holds column names by which to recognize its header."""
    if isinstance(source, pd.DataFrame):
        return frame_table(source, name)
    path = Path(source).expanduser()
    with opened(path) as (stream, suffix):
        if suffix in PARQUET_SUFFIXES:
            return concat_tables(parquet_parts(stream, str(path)))
        lines = numbered_lines(stream, str(path), encoding)
        return concat_tables(text_parts(lines, str(path), suffix, expected))


def concat_tables(parts: Iterable[Table]) -> Table:
    tables = list(parts)
    frame = pd.concat([table.frame for table in tables], ignore_index=True)
    return replace(tables[0], frame=frame, places=np.concat([table.places for table in tables]))


def text_parts(lines: Lines, name: str, suffix: str, expected: Collection[str]) -> Iterator[Table]:
    """Yield a text file's table in parts; at least one, even if it has no rows."""
    if suffix in SPREADSHEET_SUFFIXES:
        raise DataError(f"{name} is a spreadsheet. Save it as CSV UTF-8 and give that file.")
    if suffix not in JSON_SUFFIXES:
        columns, rows = read_delimited(lines, name, expected)
        yield from string_parts(columns, rows, name)
        return
    unit, objects = read_objects(lines, name)
    keys: dict[str, str] = {}  # Each folded key, to the spelling first seen.
    for places, records in batches(objects):
        spelled = {key: None for record in records for key in record}
        column = {key: keys.setdefault(fold_name(key), cell_text(key).strip()) for key in spelled}
        if len(keys) > limits.MAX_COLUMNS:
            raise DataError(f"{name} has more than the limit of {limits.MAX_COLUMNS:,} keys.")
        records = [{column[key]: value for key, value in record.items()} for record in records]
        frame = pd.DataFrame(records, columns=list(keys.values()), dtype=object)
        yield _without_empty_rows(Table(frame, name, places, unit))


def string_parts(
    columns: Sequence[str], rows: Iterable[tuple[int, Sequence[str]]], name: str
) -> Iterator[Table]:
    """Yield rows of strings, each numbered by its line, as tables."""
    for places, batch in batches(rows):
        cells = list(zip(*batch, strict=True)) or [()] * len(columns)
        arrays = [pa.array(column, pa.large_string()) for column in cells]
        frame = pa.table(arrays, names=[str(index) for index in range(len(arrays))]).to_pandas()
        yield Table(frame.set_axis([column.strip() for column in columns], axis=1), name, places)


def parquet_parts(stream: IO[bytes], name: str) -> Iterator[Table]:
    try:
        file, start = pq.ParquetFile(stream, pre_buffer=False), 1
        require_unpackable(Path(name), _unpacked_size(file.metadata), "save it as CSV")
        empty = [file.schema_arrow.empty_table()]
        for batch in file.iter_batches(limits.PART_ROWS) if file.metadata.num_rows else empty:
            frame = batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)
            frame = frame.drop(columns="__index_level_0__", errors="ignore")
            yield _without_empty_rows(Table(frame, name, start + np.arange(len(frame)), "row"))
            start += len(frame)
    except (pa.ArrowException, UnicodeError) as error:
        raise unreadable(Path(name), error) from error


def _unpacked_size(metadata: pq.FileMetaData) -> int:
    """Runs of equal cells take next to no room even before compression, so cells count too."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return sum(group.total_byte_size + group.num_rows * group.num_columns for group in groups)


def frame_table(frame: pd.DataFrame, name: str) -> Table:
    named_index = any(level is not None and level not in frame for level in frame.index.names)
    flat = frame.reset_index(drop=not named_index, allow_duplicates=True)
    flat = flat.set_axis([str(column) for column in flat.columns], axis=1)
    return Table(flat, name, frame.index.to_numpy(), "row")


def batches(rows: Iterable[tuple[int, Row]]) -> Iterator[tuple[np.ndarray, list[Row]]]:
    places: list[int] = []
    batch: list[Any] = []
    for place, row in rows:
        if len(batch) == limits.PART_ROWS:
            yield np.array(places), batch
            places, batch = [], []
        places.append(place)
        batch.append(row)
    yield np.array(places, dtype=int), batch


def _without_empty_rows(table: Table) -> Table:
    if table.frame.shape[1] <= 1:
        return table
    empty = np.arange(len(table))
    for _, cells in table.frame.items():
        empty = empty[[not cell_text(cell).strip() for cell in cells.iloc[empty]]]
    frame = table.frame.drop(index=empty).reset_index(drop=True)
    return replace(table, frame=frame, places=np.delete(table.places, empty))
