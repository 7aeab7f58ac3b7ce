"""Many lists of numbers in one array."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

PAD = -1


@dataclass(frozen=True)
class RaggedArray:
    """List i is `values[starts[i]:stops[i]]`.

    Rows may overlap: all of a user's histories are beginnings of one stretch of clicks, which
    keeps memory linear in the length of the log.
    """

    values: np.ndarray
    starts: np.ndarray
    stops: np.ndarray

    @classmethod
    def of_lengths(cls, values: np.ndarray, lengths: Sequence[int] | np.ndarray) -> RaggedArray:
        stops = np.cumsum(lengths, dtype=np.int64)
        return cls(values, stops - np.asarray(lengths, np.int64), stops)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: int) -> np.ndarray:
        return self.values[self.starts[row] : self.stops[row]]

    @property
    def lengths(self) -> np.ndarray:
        return self.stops - self.starts

    def take(self, rows: np.ndarray | slice) -> RaggedArray:
        return RaggedArray(self.values, self.starts[rows], self.stops[rows])

    def concat(self, other: RaggedArray) -> RaggedArray:
        shift = 0 if other.values is self.values else len(self.values)
        values = self.values if other.values is self.values else np.r_[self.values, other.values]
        starts = np.r_[self.starts, other.starts + shift]
        return RaggedArray(values, starts, np.r_[self.stops, other.stops + shift])

    def positions(self) -> np.ndarray:
        """Where in `values` the entries of all the lists are, list after list."""
        lengths = self.lengths
        positions = np.repeat(self.stops - np.cumsum(lengths), lengths)
        positions += np.arange(len(positions))
        return positions

    def flat(self) -> np.ndarray:
        return self.values[self.positions()]

    def sums(self) -> np.ndarray:
        running = np.r_[0, np.cumsum(self.values, dtype=np.int64)]
        return running[self.stops] - running[self.starts]

    def latest(self, count: int) -> np.ndarray:
        """[N, count]: each list's last entries, with `PAD` in front of a shorter list."""
        positions = self.stops[:, None] - np.arange(count, 0, -1)
        present = positions >= self.starts[:, None]
        padded = np.full(positions.shape, PAD, self.values.dtype)
        padded[present] = self.values[positions[present]]
        return padded

    def padded(self) -> np.ndarray:
        """[N, the longest list's length], with `PAD` in front of a shorter list."""
        return self.latest(self.lengths.max(initial=0))

    def mapped(self, table: np.ndarray) -> RaggedArray:
        """With `table[value]` in place of each value."""
        return RaggedArray(table.astype(np.int32)[self.values], self.starts, self.stops)

    def without(self, other: RaggedArray) -> RaggedArray:
        """Each list less the entries that `other` has in the same row."""
        rows = [set(self[row].tolist()).difference(other[row].tolist()) for row in range(len(self))]
        values = np.array([value for row in rows for value in sorted(row)], self.values.dtype)
        return RaggedArray.of_lengths(values, [len(row) for row in rows])

    def sample(self, rng: np.random.Generator, count: int, weights: np.ndarray) -> np.ndarray:
        """[N, count]: entries of each list, drawn with replacement. `weights` go by value."""
        running = np.r_[0, np.cumsum(weights[self.values])]
        shape = (len(self), count)
        points = rng.uniform(running[self.starts, None], running[self.stops, None], shape)
        places = np.searchsorted(running, points, side="right") - 1
        return self.values[np.minimum(places, self.stops[:, None] - 1)]

    def longest(self) -> RaggedArray:
        """Of the lists that start at one place, only the longest; and none that is empty."""
        filled = self.take(np.flatnonzero(self.lengths))
        order = np.lexsort((-filled.stops, filled.starts))
        return filled.take(order[np.unique(filled.starts[order], return_index=True)[1]])
