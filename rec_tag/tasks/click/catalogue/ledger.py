"""Which clicks a model has been given, by item and time. Nothing here comes from a user's id."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rec_tag.data.clicks.durations import DAY
from rec_tag.data.clicks.ragged import RaggedArray

PERIOD = 30 * DAY
MAX_CLICKS = 1_000_000  # On a busy site, this ends the period sooner.
# The period is measured back from the click that has so many after it, so that a few rows with
# a wrong date can't end it.
LATEST_CLICKS = 100


@dataclass(frozen=True)
class Ledger:
    """Each click from `since` on, in order of time, and for each item the number of older ones.

    Repeats and the clicks of bots are listed too, though not counted: a file that has only a
    part of the log would not show them for what they are.
    """

    since: float
    keys: np.ndarray  # Of the items.
    times: np.ndarray
    counted_at: np.ndarray  # When a refresh counted the click; or else minus infinity.
    older_keys: np.ndarray
    older_clicks: np.ndarray
    impressions: int  # How many the whole log had, when it was last counted.

    @classmethod
    def empty(cls) -> Ledger:
        integers, times = np.zeros(0, np.int64), np.zeros(0)
        return cls(-np.inf, integers, times, times, integers, integers, 0)

    def __len__(self) -> int:
        return len(self.times) + int(self.older_clicks.sum())

    def is_older(self, times: np.ndarray) -> np.ndarray:
        return _rounded(times) < self.since

    def has(self, keys: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Which of these clicks it lists. Of those with one item and time, the first ones match.

        Older clicks match by their item alone, which means something only for a whole log.
        """
        older, times = self.is_older(times), _rounded(times)
        moments = np.unique(times[~older])
        starts, stops = (np.searchsorted(self.times, moments, side) for side in ("left", "right"))
        then = RaggedArray(self.times, starts, stops).positions()
        listed = pd.Series(_cells(self.keys[then], self.times[then])).value_counts(sort=False)
        if older.any():
            listed = pd.concat([listed, pd.Series(self.older_clicks, self.older_keys)])
        cells = np.where(older, keys, _cells(keys, times))
        turns = pd.Series(cells).groupby(cells, sort=False).cumcount().to_numpy()
        return turns < listed.reindex(cells, fill_value=0).to_numpy()

    def plus(self, keys: np.ndarray, times: np.ndarray, counted_at: np.ndarray) -> Ledger:
        """With clicks that it doesn't list yet."""
        if not len(keys):
            return self
        order = np.argsort(times, kind="stable")
        times = _rounded(times[order])
        places = np.searchsorted(self.times, times, "right")
        return replace(
            self,
            keys=np.insert(self.keys, places, keys[order]),
            times=np.insert(self.times, places, times),
            counted_at=np.insert(self.counted_at, places, counted_at[order]),
        )

    def with_older(self, keys: np.ndarray, times: np.ndarray) -> Ledger:
        """With the whole log's clicks from before `since`, in place of their totals."""
        none = self.older_keys[:0]
        reopened = replace(self, since=-np.inf, older_keys=none, older_clicks=none)
        return reopened.plus(keys, times, np.full(len(keys), -np.inf))

    def trimmed(self, until: float) -> Ledger:
        """With only totals for the time before the period. The counts end at `until`."""
        since, times = self.since, np.minimum(self.times, _rounded(until))
        if len(times) > LATEST_CLICKS:
            since = max(since, np.ceil((times[-LATEST_CLICKS] - PERIOD) / DAY - 1) * DAY)
        if len(times) > MAX_CLICKS:
            since = max(since, times[-MAX_CLICKS])
        if not (start := np.searchsorted(self.times, since)):
            return self
        keys, which = np.unique(np.r_[self.older_keys, self.keys[:start]], return_inverse=True)
        clicks = np.bincount(which, np.r_[self.older_clicks, np.ones(start)]).astype(np.int64)
        recent = self.keys[start:], self.times[start:], self.counted_at[start:]
        return Ledger(float(since), *recent, keys, clicks, self.impressions)


def _rounded(times: np.ndarray | float) -> np.ndarray:
    """To milliseconds, since two formats may give one time with different last digits."""
    return np.round(times, 3)


def _cells(keys: np.ndarray, times: np.ndarray) -> np.ndarray:
    """One number for each pair of an item and a time."""
    return keys ^ pd.util.hash_array(times).view(np.int64)
