"""The requests of a replay: a user, and a clock hour in which they clicked."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.durations import HOUR
from rec_tag.data.clicks.ragged import RaggedArray
from rec_tag.tasks.click.catalogue.items import Items

REQUESTS_PER_BATCH = 32  # The neighbours of a larger batch would not stay in the cache.
CELLS_PER_BATCH = 5_000_000  # Of distinct times and items: each pair has a flag in the graph.


@dataclass(frozen=True)
class Requests:
    """In order of time. Items are rows of the catalogue."""

    times: np.ndarray  # The start of the hour.
    users: np.ndarray
    history: RaggedArray  # The user's clicks before that.
    truth: RaggedArray  # The hour's first clicks on items that were available at its start.

    @classmethod
    def of(cls, clicks: ClickLog, items: Items, after: float, most: int | None = None) -> Requests:
        """Those of the hours that start `after` that time, or an even sample of `most` of them.

        A request whose truth is empty can't be answered well or badly, and is left out.
        """
        clicks = clicks.take(np.argsort(clicks.times, kind="stable"))
        rows, hours = items.find(clicks.items["item"]), clicks.times // HOUR * HOUR
        table = pd.DataFrame({"hour": hours, "user": clicks.users})
        request_of = table.groupby(["hour", "user"], sort=False).ngroup().to_numpy()
        # The first impression of the hour has the history as it stood at the start.
        first = np.unique(request_of, return_index=True)[1]

        owners, clicked = clicks.click_pairs()
        counted = clicks.is_first_click(owners, clicked) & items.available(
            hours[owners], rows[clicked]
        )
        counted &= ((hours > after) & (clicks.users != ""))[owners]
        requests = request_of[owners[counted]]
        by_request = clicked[counted][np.argsort(requests, kind="stable")]
        truth = RaggedArray.of_lengths(by_request, np.bincount(requests, minlength=len(first)))

        chosen = np.flatnonzero(truth.lengths)
        if most is not None and len(chosen) > most:
            chosen = chosen[np.linspace(0, len(chosen) - 1, most).round().astype(int)]
        history = clicks.history.take(first[chosen])
        truth = truth.take(chosen).without(history)
        times, users = hours[first[chosen]], clicks.users[first[chosen]]
        found = cls(times, users, history.mapped(rows), truth.mapped(rows))
        return found.take(np.flatnonzero(truth.lengths))

    def __len__(self) -> int:
        return len(self.times)

    def take(self, rows: np.ndarray) -> Requests:
        history, truth = self.history.take(rows), self.truth.take(rows)
        return Requests(self.times[rows], self.users[rows], history, truth)

    def hits(self, ranked: np.ndarray) -> np.ndarray:
        """Which of the rows `ranked` [requests, n] are in their request's truth."""
        numbers = np.arange(len(self), dtype=np.int64) << 32
        return np.isin(
            numbers[:, None] + ranked, np.repeat(numbers, self.truth.lengths) + self.truth.flat()
        )


def batches(times: np.ndarray, lengths: np.ndarray, items: int) -> Iterator[np.ndarray]:
    """Row numbers, so that a batch has few distinct `times`, and histories of like `lengths`."""
    order = np.lexsort((lengths, times))
    turns = np.unique(times[order], return_inverse=True)[1]
    most_times, start = max(CELLS_PER_BATCH // items, 1), 0
    while start < len(order):
        stop = min(start + REQUESTS_PER_BATCH, np.searchsorted(turns, turns[start] + most_times))
        yield order[start:stop]
        start = stop
