"""The values and names in a table as text."""

import re
from typing import Any

import numpy as np
import pandas as pd

LIST_TYPES = (list, tuple, set, frozenset, np.ndarray)

_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")


def cell_text(cell: Any) -> str:
    """Missing is "", 7.0 is "7", and a list of tokens is joined by spaces."""
    if isinstance(cell, str):
        # JSON can hold half of an emoji that was cut in two, which nothing can encode.
        return str(cell) if cell.isascii() else _HALF_A_CHARACTER.sub("\ufffd", cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, LIST_TYPES):
        return " ".join(map(cell_text, cell))
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return str(cell)


def fold_name(column: str) -> str:
    """The key under which column names match: `Item ID` is `item_id`."""
    return "_".join(column.strip().strip('"').casefold().split())
