"""The columns that only decide which rows validate: --group and --time-column."""

import numpy as np

from rec_tag.data.documents.columns import require_column
from rec_tag.data.io.table import Table
from rec_tag.data.io.times import parse_times
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError, OptionError


def read_groups(table: Table, read_options: ReadOptions, is_training: bool) -> np.ndarray | None:
    """[rows] str, with "" for an empty cell. Only training data must have the column."""
    if read_options.group is None or not (is_training or table.find(read_options.group)):
        return None
    codes, values = table.distinct(require_column(table, read_options.group, "--group"))
    names = values.str.strip().to_numpy(object)[codes]
    if is_training and len(set(names)) == 1:
        raise DataError(
            f"Every row of {table.name} has the same cell in column {read_options.group}, so it "
            "can't tell which rows to set aside. Name another column with --group."
        )
    return names


def read_times(table: Table, read_options: ReadOptions) -> np.ndarray | None:
    """[rows] seconds since 1970, with NaN for an empty cell."""
    if read_options.time_column is None:
        if read_options.date_order or read_options.time_format:
            raise OptionError("For texts, --date-order and --time-format need --time-column.")
        return None
    column = require_column(table, read_options.time_column, "--time-column")
    times = parse_times(table, column, read_options.date_order, read_options.time_format)
    if len(times) and len(np.unique(times[~np.isnan(times)])) < 2:
        raise DataError(
            f"Column {column} of {table.name} has no two different times, so no row is later than "
            "another. Name another column with --time-column."
        )
    return times
