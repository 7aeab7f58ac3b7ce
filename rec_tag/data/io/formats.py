"""A table from wherever the user has it, in whichever format."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rec_tag.data.io import locations
from rec_tag.data.io.archives import opened
from rec_tag.data.io.arrow import arrow_frame, parquet_parts, value_names
from rec_tag.data.io.cells import fold_name
from rec_tag.data.io.delimited import delimited_parts
from rec_tag.data.io.fields import with_fields
from rec_tag.data.io.header import ExpectedNames
from rec_tag.data.io.json_lines import json_parts
from rec_tag.data.io.lines import Lines, Trim, numbered_lines
from rec_tag.data.io.locations import Location
from rec_tag.data.io.table import Table, concat_tables
from rec_tag.data.io.workbooks import workbook_parts
from rec_tag.data.read_options import ReadOptions, Source
from rec_tag.errors import DataError

# Takes a text file's lines, its name and its suffix.
type TextReader = Callable[[Lines, str, str, ExpectedNames, ReadOptions], Iterator[Table]]

# The first bytes of files that we don't read, with what they are and what to do.
_OTHER_FORMATS = {
    b"SQLite format 3\0": "a SQLite database. Export the table as CSV, or use pandas.read_sql",
    b"ARROW1\0": "an Arrow or Feather file. Save it as Parquet",
    b"Obj\x01": "an Avro file. Export the table as Parquet",
    b"PK\x03\x04": "a zip archive or a workbook. Give it the suffix of its format, or export CSV",
}


def read_table(
    source: Source,
    expected: ExpectedNames,
    options: ReadOptions,
    name: str = "the DataFrame",
    trim: Trim | None = None,
) -> Table:
    """Read a whole table, without its empty rows. `name` is for one that is held in memory."""
    if locations.is_path(source):
        table = concat_tables(file_parts(locations.locate(source), expected, options, trim=trim))
    else:
        table = frame_table(source, name)
    return with_fields(table.without(table.empty_rows()), expected.names)


def frame_table(source: Any, name: str) -> Table:
    """A table of pandas, of Arrow, or of a library such as Polars that shares its data as Arrow."""
    if isinstance(source, pd.DataFrame):
        frame, names = source, {}
    elif is_table(source):
        table = pa.table(source)
        frame, names = arrow_frame(table), value_names(table.schema)
    else:
        raise DataError(f"{name} should be a path or a DataFrame, not {type(source).__name__}.")
    named_index = any(level is not None and level not in frame for level in frame.index.names)
    flat = frame.reset_index(drop=not named_index, allow_duplicates=True)
    flat = flat.set_axis([str(column) for column in flat.columns], axis=1)
    return Table(flat, name, frame.index.to_numpy(), "row", value_names=names)


def is_table(source: Any) -> bool:
    """Whether `source` is a table in memory. A single column has a type of its own, and is none."""
    one_column = hasattr(type(source), "dtype") or isinstance(source, pa.ChunkedArray)
    return hasattr(source, "__arrow_c_stream__") and not one_column


def text_table_parts(
    lines: Lines, name: str, suffix: str, expected: ExpectedNames, options: ReadOptions
) -> Iterator[Table]:
    if suffix in locations.JSON_SUFFIXES:
        return json_parts(lines, name)
    return delimited_parts(lines, name, expected, options)


def file_parts(
    path: Location,
    expected: ExpectedNames,
    options: ReadOptions,
    read_text: TextReader = text_table_parts,
    trim: Trim | None = None,
    tidy: Callable[[Table], Table] = lambda part: part,
) -> Iterator[Table]:
    """Yield the table in a file, a glob or a folder, in parts of a bounded number of rows.

    `tidy` gets each part before its columns are compared with those of the other files.
    """

    def parts_of(file: Location) -> Iterator[Table]:
        parts = _one_file(file, expected, options, read_text, trim)
        return map(tidy, _without_trailing_rows(parts))

    files = locations.data_files(path)
    if not files:
        found = ", ".join(entry.name for entry in locations.entries(path)[:5]) or "nothing"
        raise DataError(
            f"{path} should hold the numbered parts of one table, but it holds {found}. Give the "
            "file that you mean, or a pattern in quotes, such as 'train*.csv'."
        )
    if files == [path]:
        yield from parts_of(path)
        return
    first: Table | None = None
    # Spark writes a file of no bytes for a partition with no rows.
    for file in [file for file in files if file.stat().st_size] or files[:1]:
        for part in parts_of(file):
            part = replace(part, frame=part.frame.assign(**locations.partitions(file, path)))
            first = part if first is None else first
            part = _with_columns_of(first, part, file)
            yield replace(
                part, name=str(path), files=np.array([part.name], object).repeat(len(part))
            )


def _one_file(
    path: Location,
    expected: ExpectedNames,
    options: ReadOptions,
    read_text: TextReader,
    trim: Trim | None,
) -> Iterator[Table]:
    with opened(path) as (stream, suffix):
        start = stream.peek()
        if suffix in locations.PARQUET_SUFFIXES or start.startswith(b"PAR1\x15"):
            yield from parquet_parts(stream, path)
        elif suffix in locations.WORKBOOK_SUFFIXES:
            yield from workbook_parts(stream, path, expected, options)
        else:
            for first_bytes, what in _OTHER_FORMATS.items():
                if start.startswith(first_bytes):
                    raise DataError(f"{path} is {what}.")
            lines = numbered_lines(stream, str(path), options.encoding, trim)
            yield from read_text(lines, str(path), suffix, expected, options)


def _with_columns_of(first: Table, part: Table, file: Location) -> Table:
    """JSON may leave out a key, but other files of one table must have the same columns."""
    spelled = {fold_name(column): column for column in first.frame}
    frame = part.frame.rename(columns=lambda column: spelled.get(fold_name(column), column))
    is_json = locations.data_suffix(file.name) in locations.JSON_SUFFIXES
    same = Counter(map(fold_name, frame)) == Counter(map(fold_name, first.frame))
    if not same and not is_json:
        raise DataError(
            f"{part.name} has the columns {', '.join(frame.columns)[:200]}, but {first.name} has "
            f"{', '.join(first.frame.columns)[:200]}. If those are values, name the columns with "
            "--header."
        )
    if is_json:
        frame = frame.reindex(columns=first.frame.columns.union(frame.columns, sort=False))
    return replace(part, frame=frame)


def _without_trailing_rows(parts: Iterable[Table]) -> Iterator[Table]:
    """Empty rows keep their places between others, but spreadsheets also leave them at the end."""
    held: list[Table] = []
    for number, part in enumerate(parts):
        if part.frame.shape[1] <= 1 or part.whole_texts:
            yield part
            continue
        end = np.flatnonzero(~part.empty_rows()).max(initial=-1) + 1
        if end or number == 0:
            yield from held
            yield part if end == len(part) else part.take(slice(end))
            held = []
        if end < len(part):
            held.append(part.take(slice(end, None)))
