"""Telling a target of measurements, such as hours, from labels that are numbered."""

from collections import Counter

import numpy as np
import pandas as pd

from rec_tag.data.documents.documents import Documents
from rec_tag.data.io.cells import name_words
from rec_tag.data.io.column_types import MAX_STRAY_SHARE, parse_numbers
from rec_tag.errors import DataError

MAX_GRADES = 20  # Up to so many numbers, such as stars or sizes, make sense as classes.
_UNITS = {
    *("seconds", "minutes", "hours", "days", "weeks", "months", "years", "duration", "time", "age"),
    *("price", "cost", "amount", "revenue", "salary", "total", "count", "quantity", "score"),
}
_CODES = {"id", "code", "class", "category", "type", "tag", "tags", "ids", "codes", "categories"}


def require_labels(documents: Documents) -> None:
    """Refuse measurements. Numbers that --labels lists are labels, whatever they look like."""
    rows, column = documents.labels or [], str(documents.schema.target)
    counts = Counter(label for row in rows for label in row)
    if documents.label_table is not None or len(counts) <= MAX_GRADES or max(map(len, rows)) > 1:
        return
    labels = pd.Series(list(counts), dtype="str")
    # Only codes, such as 0412, are padded with zeros.
    if documents.schema.named_labels or labels.str.fullmatch("0[0-9]+").any():
        return
    numbers = parse_numbers(labels)
    is_number, sizes = ~np.isnan(numbers), np.array(list(counts.values()))
    if np.average(~is_number, weights=sizes) > MAX_STRAY_SHARE:
        return
    if _are_measurements(numbers[is_number], sizes[is_number], name_words(column)):
        raise DataError(
            f"Column {column} of {documents.source} looks like measurements: it has "
            f"{is_number.sum():,} different numbers, from {np.nanmin(numbers):g} to "
            f"{np.nanmax(numbers):g}. A model would take each for a label of its own. Group them "
            "into a few ranges or, if they are labels, list them in a table for --labels."
        )


def _are_measurements(numbers: np.ndarray, rows: np.ndarray, name: set[str]) -> bool:
    """Numbered labels are whole, and leave no gaps. Measurements thin out to single rows."""
    if name & _CODES:
        return False
    if name & _UNITS or np.mean(numbers % 1 != 0) > 0.1:
        return True
    has_gaps = np.ptp(numbers) > 1.1 * len(numbers)
    return not name & {"label", "labels"} and has_gaps and np.mean(rows == 1) > 0.1
