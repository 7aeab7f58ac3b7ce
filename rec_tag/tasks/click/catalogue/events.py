"""A click log as the events that a catalogue counts."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.ragged import PAD, RaggedArray

COVISIT_WINDOW = 8  # A click is a co-visit with so many of the user's clicks before it.


@dataclass(frozen=True)
class Events:
    """Each user's first click on each item, and the impressions, both in order of time.

    Items are rows of the catalogue. Repeated clicks are left out, so that one user adds at most
    1 to an item's count.
    """

    times: np.ndarray
    items: np.ndarray
    previous: np.ndarray  # [clicks, COVISIT_WINDOW]: the user's earlier clicks, latest first.
    in_impression: np.ndarray  # Whether the click was made among items that weren't clicked.
    shown_times: np.ndarray
    shown: RaggedArray  # PAD for an item that the catalogue lacks.
    click_rates: np.ndarray  # The share of each impression's items that was clicked.

    @classmethod
    def of(cls, clicks: ClickLog, rows: np.ndarray) -> Events:
        """`rows` has the catalogue's row for each of the log's items, or PAD."""
        clicks = clicks.take(np.argsort(clicks.times, kind="stable"))
        owners, items = clicks.click_pairs()
        previous = _previous_clicks(clicks.history, owners, items)
        kept = clicks.is_first_click(owners, items) & (rows[items] != PAD)
        real = clicks.rankable() & (not clicks.sampled_negatives)
        impressions = clicks.take(np.flatnonzero(real))
        return cls(
            times=clicks.times[owners[kept]],
            items=rows[items[kept]],
            previous=np.append(rows, PAD).astype(np.int32)[previous[kept]],
            in_impression=real[owners[kept]],
            shown_times=impressions.times,
            shown=impressions.candidates.mapped(rows),
            click_rates=impressions.count(1) / impressions.candidates.lengths,
        )

    @property
    def end(self) -> float:
        return float(max([-np.inf, *self.times[-1:], *self.shown_times[-1:]]))

    def between(self, start: float, stop: float) -> Events:
        """The events from `start` on, and before `stop`."""
        clicks, shown = (
            slice(*np.searchsorted(times, [start, stop]))
            for times in (self.times, self.shown_times)
        )
        return self.take(clicks, shown)

    def after(self, time: float, counted_at_time: np.ndarray) -> Events:
        """The events after `time`, and the clicks at `time` beyond each item's `counted_at_time`.

        Where times are dates or whole seconds, a log goes on growing at its last time.
        """
        new, tied = self.times > time, np.flatnonzero(self.times == time)
        turns = pd.Series(tied).groupby(self.items[tied]).cumcount().to_numpy()
        new[tied] = turns >= counted_at_time[self.items[tied]]
        # The impressions at that time are not added again, so their clicks must not be either.
        in_impression = self.in_impression & (self.times > time)
        return replace(self, in_impression=in_impression).take(new, self.shown_times > time)

    def take(self, clicks: np.ndarray | slice, shown: np.ndarray | slice) -> Events:
        return Events(
            self.times[clicks],
            self.items[clicks],
            self.previous[clicks],
            self.in_impression[clicks],
            self.shown_times[shown],
            self.shown.take(shown),
            self.click_rates[shown],
        )


def _previous_clicks(history: RaggedArray, owners: np.ndarray, items: np.ndarray) -> np.ndarray:
    """For each click, those before it in its own impression, and then those of its history."""
    places = np.arange(len(items)) - np.searchsorted(owners, owners)
    starts, stops = history.starts[owners], history.stops[owners]
    values = np.append(history.values, PAD)
    previous = np.empty((len(items), COVISIT_WINDOW), np.int32)
    for step in range(1, COVISIT_WINDOW + 1):
        positions = stops - (step - places)
        of_history = values[np.where((starts <= positions) & (positions < stops), positions, -1)]
        previous[:, step - 1] = np.where(places >= step, np.roll(items, step), of_history)
    return previous
