"""Parquet files, and the tables of Arrow and Polars."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rec_tag.data.io import limits
from rec_tag.data.io.archives import require_unpackable, unpacked_limit, unreadable
from rec_tag.data.io.locations import Location
from rec_tag.data.io.table import Table
from rec_tag.errors import DataError

_REMEDY = "save it as CSV"


def arrow_frame(table: pa.Table | pa.RecordBatch) -> pd.DataFrame:
    """pandas' own metadata is not read, so a stored index comes back as an ordinary column."""
    frame = pd.DataFrame(dict(enumerate(map(_series, table.columns))), range(len(table)))
    frame = frame.set_axis(table.column_names, axis=1)
    return frame.drop(columns="__index_level_0__", errors="ignore")


def _series(column: pa.Array | pa.ChunkedArray) -> pd.Series:
    if pa.types.is_nested(column.type) or pa.types.is_dictionary(column.type):
        return pd.Series(column.to_pylist(maps_as_pydicts="lossy"), dtype=object)
    return column.to_pandas(integer_object_nulls=True)


def parquet_parts(stream: IO[bytes], path: Location) -> Iterator[Table]:
    try:
        file, rows = pq.ParquetFile(stream, pre_buffer=False), 0
        require_unpackable(path, _stated_size(file.metadata), remedy=_REMEDY)
        names = value_names(file.schema_arrow)
        for part in _counted_parts(file, path):
            part.validate(full=True)
            places = rows + 1 + np.arange(len(part))
            yield Table(arrow_frame(part), str(path), places, "row", value_names=names)
            rows += len(part)
        if rows != file.metadata.num_rows:
            raise ValueError(f"{rows:,} of its {file.metadata.num_rows:,} rows can be read")
    except DataError:
        raise
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise unreadable(path, error) from error


def value_names(schema: pa.Schema) -> dict[str, tuple[str, ...]]:
    """The names of a column's numbers, where JSON in the metadata lists them under `features`."""
    found = {}
    for entry in (schema.metadata or {}).values():
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            for column, feature in json.loads(entry)["info"]["features"].items():
                each = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
                if isinstance(names := each.get("names"), list):
                    found[column] = tuple(map(str, names))
    return found


def _counted_parts(file: pq.ParquetFile, path: Location) -> Iterator[pa.Table]:
    """Parts of PART_ROWS rows. A value that repeats is stored once, so only reading shows the size.

    No value is larger than its column in a row group, so that says how many rows are safe to read
    at once. Numbers and categoricals don't grow as they are read.
    """
    if not file.metadata.num_rows:
        yield file.schema_arrow.empty_table()
        return
    limit, size, held, rows = unpacked_limit(path), 0, [], 0
    categoricals = {each.name for each in file.schema_arrow if pa.types.is_dictionary(each.type)}
    largest = max(_string_bytes(group, categoricals) for group in _row_groups(file.metadata))
    step = int(np.clip(limit // max(largest, 1), 1, limits.PART_ROWS))
    for batch in file.iter_batches(step, use_threads=False):
        if (size := size + sum(map(_expanded_size, batch.columns))) > limit:
            require_unpackable(path, size, remedy=_REMEDY)
        held.append(batch)
        if (rows := rows + len(batch)) >= limits.PART_ROWS:
            table = pa.Table.from_batches(held)
            yield table[: limits.PART_ROWS].combine_chunks()
            held, rows = table[limits.PART_ROWS :].to_batches(), rows - limits.PART_ROWS
    if rows:
        yield pa.Table.from_batches(held).combine_chunks()


def _string_bytes(group: pq.RowGroupMetaData, skipped: Collection[str]) -> int:
    return sum(
        column.total_uncompressed_size
        for column in map(group.column, range(group.num_columns))
        if column.physical_type.endswith("BYTE_ARRAY") and column.path_in_schema not in skipped
    )


def _expanded_size(column: pa.Array) -> int:
    if isinstance(column, pa.DictionaryArray) and not pa.types.is_primitive(column.type.value_type):
        return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
    return column.get_total_buffer_size()


def _stated_size(metadata: pq.FileMetaData) -> int:
    """Runs of equal values take next to no room even before compression, so values count too."""
    return sum(
        group.total_byte_size + sum(group.column(n).num_values for n in range(group.num_columns))
        for group in _row_groups(metadata)
    )


def _row_groups(metadata: pq.FileMetaData) -> Iterator[pq.RowGroupMetaData]:
    return map(metadata.row_group, range(metadata.num_row_groups))
