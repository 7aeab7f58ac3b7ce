"""Parquet files, and the tables of Arrow and Polars."""

from collections.abc import Iterator
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rec_tag.data.io import limits
from rec_tag.data.io.archives import require_unpackable, unreadable
from rec_tag.data.io.locations import Location
from rec_tag.data.io.table import Table
from rec_tag.errors import DataError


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
        require_unpackable(path, _unpacked_size(file.metadata), remedy="save it as CSV")
        empty = [file.schema_arrow.empty_table()]
        for batch in file.iter_batches(limits.PART_ROWS) if file.metadata.num_rows else empty:
            batch.validate(full=True)
            yield Table(arrow_frame(batch), str(path), rows + 1 + np.arange(len(batch)), "row")
            rows += len(batch)
        if rows != file.metadata.num_rows:
            raise ValueError(f"{rows:,} of its {file.metadata.num_rows:,} rows can be read")
    except DataError:
        raise
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise unreadable(path, error) from error


def _unpacked_size(metadata: pq.FileMetaData) -> int:
    """Runs of equal cells take next to no room even before compression, so cells count too."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return sum(group.total_byte_size + group.num_rows * group.num_columns for group in groups)
