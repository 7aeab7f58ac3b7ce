"""Past requests: one for each clock hour in which a user clicked, or one before each event."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.durations import HOUR
from rec_tag.data.clicks.interactions import Histories, Interactions
from rec_tag.data.clicks.kinds import DISLIKE
from rec_tag.data.clicks.ragged import RaggedArray
from rec_tag.data.read_options import Seen
from rec_tag.tasks.click.catalogue.items import Items

REQUESTS_PER_BATCH = 32  # The neighbours of a larger batch would not stay in the cache.
CELLS_PER_BATCH = 5_000_000  # Of distinct times and items: each pair has a flag in the graph.


@dataclass(frozen=True)
class Requests:
    """In order of time. Items are rows of the catalogue."""

    times: np.ndarray
    users: np.ndarray
    history: Histories  # The user's events before that.
    truth: RaggedArray  # The items that a list should have held.

    @classmethod
    def hourly(
        cls, clicks: ClickLog, items: Items, after: float, most: int | None = None
    ) -> Requests:
        """At the start of each hour `after` that time, for its clicks on items available then."""
        done = clicks.interactions.mapped(items.find(clicks.items["item"]))
        hours = done.times // HOUR * HOUR
        counted = (hours > after) & items.available(hours, done.items)
        return cls._of(done, hours, counted, clicks.seen, most)

    @classmethod
    def before_events(
        cls, clicks: ClickLog, items: Items, after: float, most: int | None = None
    ) -> Requests:
        """Just before each event `after` that time. The events of one moment share it."""
        done = clicks.interactions.mapped(items.find(clicks.items["item"]))
        return cls._of(done, done.times, done.times > after, clicks.seen, most)

    @classmethod
    def _of(
        cls,
        done: Interactions,
        times: np.ndarray,
        counted: np.ndarray,
        seen: Seen,
        most: int | None,
    ) -> Requests:
        """All, or an even sample of `most`. One with no truth can't be answered well or badly."""
        table = pd.DataFrame({"time": times, "user": done.users})
        request_of = table.groupby(["time", "user"], sort=False).ngroup().to_numpy()
        # A request's first event has the history as it stood then.
        first = np.unique(request_of, return_index=True)[1]

        counted = counted & _is_wanted(done, seen) & (done.users != "")
        pairs = np.unique((request_of[counted] << 32) + done.items[counted])
        sizes = np.bincount(pairs >> 32, minlength=len(first))
        truth = RaggedArray.of_lengths(pairs.astype(np.int32), sizes)

        chosen = np.flatnonzero(sizes)
        if most is not None and len(chosen) > most:
            chosen = chosen[np.linspace(0, len(chosen) - 1, most).round().astype(int)]
        history, truth = done.history.take(first[chosen]), truth.take(chosen)
        if seen != "include":
            unseen = truth.without(history.items)
            truth = unseen if seen == "exclude" else truth.without(unseen)
        found = cls(times[first[chosen]], done.users[first[chosen]], history, truth)
        return found.take(np.flatnonzero(truth.lengths))

    def __len__(self) -> int:
        return len(self.times)

    def take(self, rows: np.ndarray) -> Requests:
        history, truth = self.history.take(rows), self.truth.take(rows)
        return Requests(self.times[rows], self.users[rows], history, truth)

    def concat(self, other: Requests) -> Requests:
        """Not in order of time."""
        times, users = np.r_[self.times, other.times], np.r_[self.users, other.users]
        return Requests(
            times, users, self.history.concat(other.history), self.truth.concat(other.truth)
        )

    def hits(self, ranked: np.ndarray) -> np.ndarray:
        """Which of the rows `ranked` [requests, n] are in their request's truth."""
        numbers = np.arange(len(self), dtype=np.int64) << 32
        return np.isin(
            numbers[:, None] + ranked, np.repeat(numbers, self.truth.lengths) + self.truth.flat()
        )


def _is_wanted(done: Interactions, seen: Seen) -> np.ndarray:
    """Which events a list should have foreseen.

    None is on an item that the user goes on to dislike, as a purchase that is returned would be.
    Where lists hold only unseen items, a purchase counts at the user's first sight of the item.
    """
    wanted = done.is_goal
    if not wanted.all():
        pairs = done.pairs()
        wanted = wanted & ~np.isin(pairs, pairs[done.kinds == DISLIKE])
        wanted = np.isin(pairs, pairs[wanted]) if seen == "exclude" else wanted
    return wanted & (done.gaps == np.inf) if seen == "exclude" else wanted


def batches(times: np.ndarray, lengths: np.ndarray, items: int) -> Iterator[np.ndarray]:
    """Row numbers, so that a batch has few distinct `times`, and histories of like `lengths`."""
    order = np.lexsort((lengths, times))
    turns = np.unique(times[order], return_inverse=True)[1]
    most_times, start = max(CELLS_PER_BATCH // items, 1), 0
    while start < len(order):
        stop = min(start + REQUESTS_PER_BATCH, np.searchsorted(turns, turns[start] + most_times))
        yield order[start:stop]
        start = stop
