"""A click log as the events that a catalogue counts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.durations import DAY
from rec_tag.data.clicks.interactions import Interactions
from rec_tag.data.clicks.kinds import DISLIKE, PLAIN
from rec_tag.data.clicks.ragged import PAD, RaggedArray

COVISIT_WINDOW = 8  # A click is a co-visit with so many of the user's clicks before it.


class NewRows(NamedTuple):
    """Some of the `logged` clicks of a log, as it was read."""

    mask: np.ndarray
    places: np.ndarray


class Valued(NamedTuple):
    """Events in order of time, with a number for each."""

    times: np.ndarray
    items: np.ndarray
    values: np.ndarray

    def between(self, start: float, stop: float) -> Valued:
        part = slice(*np.searchsorted(self.times, [start, stop]))
        return Valued(*(array[part] for array in self))


@dataclass(frozen=True)
class Events:
    """Each user's first click on each item, and the impressions, both in order of time.

    Items are rows of the catalogue. Repeated clicks are kept apart, so that one user adds at most
    1 to an item's count, and at most 1 a day to its repeats.
    """

    times: np.ndarray
    items: np.ndarray
    users: np.ndarray  # Numbers that mean nothing beyond this log; PAD for none.
    previous: np.ndarray  # [clicks, COVISIT_WINDOW]: the user's earlier clicks, latest first.
    in_impression: np.ndarray  # Whether the click was made among items that weren't clicked.
    places: np.ndarray  # In the log's `candidates.values`.
    shown_times: np.ndarray
    shown: RaggedArray  # PAD for an item that the catalogue lacks.
    click_rates: np.ndarray  # The share of each impression's items that was clicked.
    repeats: Valued  # The seconds since the user's last event on the item.
    kinds: Valued  # A user's first event of each kind on an item, with the kind's number.

    @classmethod
    def of(cls, clicks: ClickLog, rows: np.ndarray, only: NewRows | None = None) -> Events:
        """`rows` has the catalogue's row for each of the log's items, or PAD.

        With `only`, the other rows are not events, but may be `previous` ones.
        """
        clicks = clicks.take(np.argsort(clicks.times, kind="stable"))
        (owners, items), places = clicks.click_pairs(), clicks.click_places()
        known = rows[items] != PAD
        first = known & clicks.is_first_click(owners, items)
        if clicks.continuous:
            previous = _previous_of_user(clicks.users[owners[first]], rows[items[first]])
        else:
            in_history = _previous_in_history(clicks.history, owners, items)[first]
            previous = np.append(rows, PAD).astype(np.int32)[in_history]

        wanted = known if only is None else known & np.isin(places, only.places)
        kept, clicked = first & wanted, np.bincount(owners[wanted], minlength=len(clicks))
        shown = clicks.candidates.mapped(rows)
        sizes = RaggedArray(shown.values != PAD, shown.starts, shown.stops).sums()
        real = clicks.rankable() & (not clicks.sampled_negatives) & (clicked > 0)
        real &= sizes > np.bincount(owners[known], minlength=len(clicks))
        return cls(
            times=clicks.times[owners[kept]],
            items=rows[items[kept]],
            users=np.where(clicks.users == "", PAD, pd.factorize(clicks.users)[0])[owners[kept]],
            previous=previous[kept[first]],
            in_impression=real[owners[kept]],
            places=places[kept],
            shown_times=clicks.times[real],
            shown=shown.take(real),
            click_rates=clicked[real] / sizes[real],
            **_repeats_and_kinds(clicks.interactions, rows, only),
        )

    @classmethod
    def of_clicks(cls, times: np.ndarray, items: np.ndarray) -> Events:
        """Clicks with no user and no impression, in order of time."""
        size, none = len(times), np.zeros(0, int)
        previous, places = np.full((size, COVISIT_WINDOW), PAD, np.int32), np.full(size, PAD)
        shown = RaggedArray.of_lengths(none, none)
        others, alone = Valued(none, none, none), np.zeros(size, bool)
        return cls(times, items, places, previous, alone, places, none, shown, none, others, others)

    @property
    def end(self) -> float:
        groups = self.times, self.shown_times, self.repeats.times, self.kinds.times
        return float(max([-np.inf, *(times[-1] for times in groups if len(times))]))

    def no_later_than(self, time: float) -> Events:
        """With later events dated back."""
        return replace(
            self,
            times=np.minimum(self.times, time),
            shown_times=np.minimum(self.shown_times, time),
            repeats=self.repeats._replace(times=np.minimum(self.repeats.times, time)),
            kinds=self.kinds._replace(times=np.minimum(self.kinds.times, time)),
        )

    def between(self, start: float, stop: float) -> Events:
        """The events from `start` on, and before `stop`."""
        clicks, shown = (
            slice(*np.searchsorted(times, [start, stop]))
            for times in (self.times, self.shown_times)
        )
        return Events(
            self.times[clicks],
            self.items[clicks],
            self.users[clicks],
            self.previous[clicks],
            self.in_impression[clicks],
            self.places[clicks],
            self.shown_times[shown],
            self.shown.take(shown),
            self.click_rates[shown],
            self.repeats.between(start, stop),
            self.kinds.between(start, stop),
        )


def _repeats_and_kinds(
    done: Interactions, rows: np.ndarray, only: NewRows | None
) -> dict[str, Valued]:
    wanted = rows[done.items] != PAD
    if only is not None:
        wanted &= only.mask[done.logged_rows]

    def first_of(chosen: np.ndarray, key: np.ndarray, values: np.ndarray) -> Valued:
        """Of the `chosen` events with one user, item and `key`, the first."""
        some = done.take(np.flatnonzero(chosen))
        repeated = pd.DataFrame({"pair": some.pairs(), "key": key[chosen]}).duplicated().to_numpy()
        kept = (~repeated | (some.users == "")) & wanted[chosen]
        return Valued(some.times[kept], rows[some.items[kept]], values[chosen][kept])

    is_repeat = (done.gaps < np.inf) & (done.kinds != DISLIKE)
    return {
        "repeats": first_of(is_repeat, done.times // DAY, done.gaps),
        "kinds": first_of(done.kinds != PLAIN, done.kinds, done.kinds),
    }


def _previous_of_user(users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """For clicks in order of time. Those of one moment keep the order of their rows."""
    numbers = pd.factorize(users)[0]
    order = np.argsort(numbers, kind="stable")
    order = order[users[order] != ""]
    previous = np.full((len(items), COVISIT_WINDOW), PAD, np.int32)
    for step in range(1, COVISIT_WINDOW + 1):
        earlier, later = order[:-step], order[step:]
        previous[later, step - 1] = np.where(
            numbers[earlier] == numbers[later], items[earlier], PAD
        )
    return previous


def _previous_in_history(history: RaggedArray, owners: np.ndarray, items: np.ndarray) -> np.ndarray:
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
