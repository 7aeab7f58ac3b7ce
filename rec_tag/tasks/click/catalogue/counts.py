"""What the events say of each item: decayed counts and co-visits. No user is kept."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from rec_tag import ops
from rec_tag.data.clicks.durations import HOUR
from rec_tag.data.clicks.ragged import PAD
from rec_tag.tasks.click.catalogue.events import COVISIT_WINDOW, Events

HALF_LIFE_HOURS = (0.25, 1, 6, 24, 168, 720, np.inf)
HALF_LIVES = np.array(HALF_LIFE_HOURS) * HOUR
# The kinds of count. Expected clicks are those that users who pick at random would have made.
CLICKS, IMPRESSION_CLICKS, EXPECTED_CLICKS = KINDS = range(3)

COVISITS_PER_ITEM = 100
STEP_WEIGHTS = np.float32(0.75) ** np.arange(COVISIT_WINDOW, dtype=np.float32)
CLICKS_PER_MERGE = 1_000_000  # Bounds the pairs that are held before they are pruned.


@dataclass(frozen=True)
class Counts:
    """The counts of all events up to `until`, for a catalogue of N items."""

    until: float
    decayed: np.ndarray  # [kinds, half-lives, N], as they stand at `until`.
    covisits: scipy.sparse.csr_array  # [N, N]: clicked near each other, in either order.
    successors: scipy.sparse.csr_array  # [N, N]: the column was clicked after the row.

    @classmethod
    def empty(cls, size: int) -> Counts:
        pairs = scipy.sparse.csr_array((size, size), dtype=np.float32)
        decayed = np.zeros((len(KINDS), len(HALF_LIVES), size), np.float32)
        return cls(-np.inf, decayed, pairs, pairs)

    @property
    def clicks(self) -> int:
        return round(self.decayed[CLICKS, -1].sum(dtype=float))

    def plus(self, events: Events) -> Counts:
        """With those of `events` added that are later than what has been counted."""
        return self.adding(events.between(np.nextafter(self.until, np.inf), np.inf))

    def adding(self, events: Events) -> Counts:
        """With all of `events` added, whatever their times."""
        if events.end == -np.inf:
            return self
        covisits, successors = self.covisits, self.successors
        for start in range(0, len(events.items), CLICKS_PER_MERGE):
            part = slice(start, start + CLICKS_PER_MERGE)
            if (pairs := _pairs(events.previous[part], events.items[part], covisits.shape[0])).nnz:
                covisits = _with_pairs(covisits, pairs + pairs.T)
                successors = _with_pairs(successors, pairs)

        until = max(self.until, events.end)
        decayed = self.decayed_to(until)
        _add_decayed(decayed, events, until)
        return Counts(until, decayed, covisits, successors)

    def decayed_to(self, time: float) -> np.ndarray:
        """A copy of `decayed`, as it stands at a time from `until` on."""
        return self.decayed * _decay(np.array([time - self.until])).astype(np.float32)

    def moved(self, rows: np.ndarray, size: int) -> Counts:
        """For a catalogue of `size` items, in which the present ones have these `rows`, or PAD."""
        decayed, kept = Counts.empty(size).decayed, rows != PAD
        decayed[..., rows[kept]] = self.decayed[..., kept]

        def move(matrix: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
            pairs = matrix.tocoo()
            both = kept[pairs.row] & kept[pairs.col]
            places = rows[pairs.row[both]], rows[pairs.col[both]]
            return scipy.sparse.csr_array((pairs.data[both], places), (size, size))

        return Counts(self.until, decayed, move(self.covisits), move(self.successors))


def _decay(seconds: np.ndarray) -> np.ndarray:
    """[half-lives, n]: what is left of an event after so long."""
    return np.exp2(-np.minimum(seconds, 1e12) / HALF_LIVES[:, None])


def _add_decayed(counts: np.ndarray, events: Events, until: float) -> None:
    size = counts.shape[-1]
    for half_life, weights in enumerate(_decay(until - events.times)):
        counts[CLICKS, half_life] += np.bincount(events.items, weights, size)
        weights *= events.in_impression
        counts[IMPRESSION_CLICKS, half_life] += np.bincount(events.items, weights, size)
    shown = events.shown.flat() - PAD
    for half_life, weights in enumerate(_decay(until - events.shown_times)):
        weights = np.repeat(weights * events.click_rates, events.shown.lengths)
        counts[EXPECTED_CLICKS, half_life] += np.bincount(shown, weights, size + 1)[1:]


def _with_pairs(
    matrix: scipy.sparse.csr_array, pairs: scipy.sparse.csr_array
) -> scipy.sparse.csr_array:
    """The strongest of their sum. Only the rows that change are added and pruned."""
    size, changed = matrix.shape[0], np.flatnonzero(np.diff(pairs.indptr))
    best = ops.best_of_rows(matrix[changed] + pairs[changed], COVISITS_PER_ITEM)
    rows = np.arange(size)
    rows[changed] = size + np.arange(len(changed))
    return scipy.sparse.vstack([matrix, best], "csr")[rows]


def _pairs(previous: np.ndarray, items: np.ndarray, size: int) -> scipy.sparse.csr_array:
    click, step = np.nonzero((previous != PAD) & (previous != items[:, None]))
    places = previous[click, step], items[click].astype(np.int32)
    return scipy.sparse.csr_array((STEP_WEIGHTS[step], places), (size, size))
