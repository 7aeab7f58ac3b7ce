"""What the events say of each item: the arrays of all the signals. No user is kept."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rec_tag.tasks.click.catalogue.events import Events
from rec_tag.tasks.click.catalogue.state import NamedArrays
from rec_tag.tasks.click.signals import SIGNALS
from rec_tag.tasks.click.signals.base import Signal
from rec_tag.tasks.click.signals.trending import CLICKS


@dataclass(frozen=True)
class Counts:
    """The counts of all events up to `until`, as they stand then."""

    until: float
    arrays: NamedArrays

    @classmethod
    def empty(cls, size: int) -> Counts:
        """For a catalogue of `size` items."""
        return cls(-np.inf, _of_signals(lambda signal: signal.empty(size)))

    def __getitem__(self, name: str) -> Any:
        return self.arrays[name]

    @property
    def clicks(self) -> int:
        return round(self["decayed"][CLICKS, -1].sum(dtype=float))

    def plus(self, events: Events) -> Counts:
        """With those of `events` added that are later than what has been counted."""
        return self.adding(events.between(np.nextafter(self.until, np.inf), np.inf))

    def adding(self, events: Events) -> Counts:
        """With all of `events` added, whatever their times."""
        if events.end == -np.inf:
            return self
        until = max(self.until, events.end)
        arrays = self._aged_to(until)
        added = _of_signals(lambda signal: signal.added(arrays, events, until))
        return Counts(until, {**arrays, **added})

    def fitted(self, events: Events) -> Counts:
        """With the state that only a training makes, from these `events` alone."""
        fitted = _of_signals(lambda signal: signal.fitted(events, self._size))
        return Counts(self.until, {**self.arrays, **fitted})

    def uncounted(self) -> Counts:
        """With nothing but what was `fitted`."""
        empty = _of_signals(lambda signal: {} if signal.is_fitted else signal.empty(self._size))
        return Counts(-np.inf, {**self.arrays, **empty})

    def moved(self, rows: np.ndarray, size: int) -> Counts:
        """For a catalogue of `size` items, in which the present ones have these `rows`, or PAD."""
        return Counts(self.until, _of_signals(lambda signal: signal.moved(self.arrays, rows, size)))

    def merged(self, live: Counts, clicks: Events) -> Counts:
        """With the `clicks` that `live` has counted and these have not; see `Signal.merged`."""
        until = max(self.until, live.until)
        ours, theirs = self._aged_to(until), live._aged_to(until)
        merged = _of_signals(lambda signal: signal.merged(ours, theirs, clicks, until))
        return Counts(until, {**ours, **merged})

    @property
    def _size(self) -> int:
        return self["decayed"].shape[-1]

    def _aged_to(self, time: float) -> NamedArrays:
        aged = _of_signals(lambda signal: signal.aged(self.arrays, time - self.until))
        return {**self.arrays, **aged}


def _of_signals(own_arrays: Callable[[Signal], NamedArrays]) -> NamedArrays:
    return {name: array for signal in SIGNALS for name, array in own_arrays(signal).items()}
