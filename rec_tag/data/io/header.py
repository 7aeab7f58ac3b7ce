"""Finding a table's header, which may stand under a title."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from rec_tag.data.io import limits
from rec_tag.data.io.cells import fold_name
from rec_tag.data.io.table import Row, Table
from rec_tag.errors import DataError


@dataclass(frozen=True)
class ExpectedNames:
    """The column names by which a header is recognized."""

    names: Collection[str]
    alone: Collection[str] = ()  # Those that may be the whole header of a file of one column.

    def count(self, cells: Sequence[str]) -> int:
        return len(set(map(fold_name, self.names)).intersection(map(fold_name, cells)))


def filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def find_header(top: Sequence[Row], expected: ExpectedNames, name: str) -> int:
    """The header's position among the first rows of a file."""
    rows = {place: cells for place, (_, cells) in enumerate(top) if filled(cells)}
    if not rows:
        raise DataError(f"{name} is empty.")
    first = min(rows)
    best = max(rows, key=lambda place: min(expected.count(rows[place]), 2))
    one_column = len(rows[first]) == 1 and ExpectedNames(expected.alone).count(rows[first])
    if one_column or (expected.count(rows[first]) and filled(rows[first]) >= filled(rows[best])):
        return first
    # A title has a few lines. More, each as wide as the row of familiar words, are a table.
    above = [filled(cells) for _, cells in top[first:best]]
    if len(above) > 3 and min(above) >= max(filled(rows[best]), 2):
        return first
    # One familiar word may be a mere value, unless what stands above it looks like a title.
    narrower = all(filled(rows[place]) < filled(rows[best]) for place in rows if place < best)
    matches = expected.count(rows[best])
    if matches > 1 or (matches and (narrower or best - 1 not in rows)):
        return best
    return next((place for place in rows if filled(rows[place]) > 1), first)


def column_names(cells: Sequence[str], name: str) -> list[str]:
    if len(cells) > limits.MAX_COLUMNS:
        raise DataError(f"{name} has more than the limit of {limits.MAX_COLUMNS:,} columns.")
    return [cell.strip() for cell in cells]


def without_repeated_header(table: Table) -> Table:
    """Files joined with `cat` have one wherever one of them began."""
    repeats = np.full(len(table), table.frame.shape[1] > 1)
    for name, column in table.frame.items():
        if not repeats.any():
            break
        cells = (column if repeats.all() else column[repeats]).str.strip().str.lower()
        repeats[repeats] = cells.isin([name.lower(), fold_name(name)])
    return table.without(repeats)
