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
    at_until: np.ndarray  # [N]: the clicks at exactly that time.
    decayed: np.ndarray  # [kinds, half-lives, N], as they stand at `until`.
    covisits: scipy.sparse.csr_array  # [N, N]: clicked near each other, in either order.
    successors: scipy.sparse.csr_array  # [N, N]: the column was clicked after the row.

    @classmethod
    def empty(cls, size: int) -> Counts:
        pairs = scipy.sparse.csr_array((size, size), dtype=np.float32)
        decayed = np.zeros((len(KINDS), len(HALF_LIVES), size), np.float32)
        return cls(-np.inf, np.zeros(size, np.int32), decayed, pairs, pairs)

    def plus(self, events: Events) -> Counts:
        """With those of `events` added that are later than what has been counted."""
        events, size = events.after(self.until, self.at_until), len(self.at_until)
        if events.end == -np.inf:
            return self
        at_until = np.bincount(events.items[events.times == events.end], minlength=size)
        if events.end == self.until:
            at_until += self.at_until

        covisits, successors = self.covisits, self.successors
        for start in range(0, len(events.items), CLICKS_PER_MERGE):
            part = slice(start, start + CLICKS_PER_MERGE)
            if (pairs := _pairs(events.previous[part], events.items[part], size)).nnz:
                covisits = ops.best_of_rows(covisits + (pairs + pairs.T), COVISITS_PER_ITEM)
                successors = ops.best_of_rows(successors + pairs, COVISITS_PER_ITEM)

        decayed = self.decayed * _decay(np.array([events.end - self.until])) + _decayed(
            events, size
        )
        return Counts(
            events.end, at_until.astype(np.int32), decayed.astype(np.float32), covisits, successors
        )

    def moved(self, rows: np.ndarray, size: int) -> Counts:
        """For a catalogue of `size` items, in which the present ones have these `rows`."""
        empty = Counts.empty(size)
        empty.at_until[rows], empty.decayed[..., rows] = self.at_until, self.decayed
        covisits, successors = (
            scipy.sparse.csr_array((pairs.data, (rows[pairs.row], rows[pairs.col])), (size, size))
            for pairs in (self.covisits.tocoo(), self.successors.tocoo())
        )
        return Counts(self.until, empty.at_until, empty.decayed, covisits, successors)


def _decay(seconds: np.ndarray) -> np.ndarray:
    """[half-lives, n]: what is left of an event after so long."""
    return np.exp2(-np.minimum(seconds, 1e12) / HALF_LIVES[:, None])


def _decayed(events: Events, size: int) -> np.ndarray:
    counts = np.zeros((len(KINDS), len(HALF_LIVES), size))
    for half_life, weights in enumerate(_decay(events.end - events.times)):
        counts[CLICKS, half_life] = np.bincount(events.items, weights, size)
        weights *= events.in_impression
        counts[IMPRESSION_CLICKS, half_life] = np.bincount(events.items, weights, size)
    shown = events.shown.flat() - PAD
    for half_life, weights in enumerate(_decay(events.end - events.shown_times)):
        weights = np.repeat(weights * events.click_rates, events.shown.lengths)
        counts[EXPECTED_CLICKS, half_life] = np.bincount(shown, weights, size + 1)[1:]
    return counts


def _pairs(previous: np.ndarray, items: np.ndarray, size: int) -> scipy.sparse.csr_array:
    click, step = np.nonzero((previous != PAD) & (previous != items[:, None]))
    places = previous[click, step], items[click].astype(np.int32)
    return scipy.sparse.csr_array((STEP_WEIGHTS[step], places), (size, size))
