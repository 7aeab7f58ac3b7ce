"""What a signal is asked, and what it answers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np
import scipy

from rec_tag import ops
from rec_tag.data.clicks.durations import HOUR
from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue.events import Events
from rec_tag.tasks.click.catalogue.state import NamedArrays, State
from rec_tag.tasks.click.setup import Setup
from rec_tag.tasks.click.signals.history import History, Views

MAX_HOURS = 100_000.0

type Features = dict[str, tf.Tensor]  # Each [B, C], or any shape that broadcasts to that.


@dataclass(frozen=True)
class Request:
    """A batch of users, in the graph. Items are rows of the catalogue."""

    state: State
    setup: Setup
    history: History  # All the clicks, with PAD in front. None is on an item that was disliked.
    recent: Views  # Of the latest CLICKS_READ.
    long: Views  # Of the latest LONG_CLICKS_READ.
    at: tf.Tensor  # [B] float64 epoch seconds.
    # From candidates [B, C] to the model's own scores of them, if the reranker may see those.
    model_scores: Callable[[tf.Tensor], tf.Tensor] | None = None


@dataclass(frozen=True)
class Evidence:
    """A signal's answer. Its scores propose candidates, and the filters are applied for it."""

    # From candidates [B, C], in which PAD pads, to what the signal knows of them.
    features: Callable[[tf.Tensor], Features]
    per_user: Sequence[ops.CooBatch] = ()  # Scores of some items. Those above 0 are proposed.
    for_all: Sequence[tf.Tensor] = ()  # Scores [N] that hold for every user; likewise.
    # Finite scores [N], by which a list is filled whenever enough items are allowed.
    filler: tf.Tensor | None = None


class Signal(ABC):
    """One kind of evidence for `recommend`, with its state, its candidates and its features.

    Its state is named arrays, which `evidence` reads from `request.state`. An array has a row for
    each item, and a sparse one a column for each too. A signal that has any gives `empty` and
    `added`. The methods on state are given the arrays of all the signals, which they must not
    write to, and return those of the signal's own that change.

    No feature may name an item, so that the reranker outlasts a refresh.
    """

    name: ClassVar[str]  # As `explain` shows it.
    # The weights of some features in the score that the reranker starts from. They give a log with
    # too few requests to learn from a sensible list. What a name has before a colon is ignored.
    prior: ClassVar[Mapping[str, float]] = MappingProxyType({})
    # The same for the features that `recommender` adds to its score of a given candidate, as in
    # `predict`. Each must be 0 for an item that has no events.
    impression_prior: ClassVar[Mapping[str, float]] = MappingProxyType({})
    # The same for the features by which `similar` orders the candidates of a one-item history:
    # one weight for an item with few clicks, and one for an item with many.
    similarity_prior: ClassVar[Mapping[str, tuple[float, float]]] = MappingProxyType({})
    is_fitted: ClassVar[bool] = False  # Whether it gives `fitted`, and not `added`.

    def applies(self, setup: Setup) -> bool:
        """Whether a model of such data has this signal."""
        return True

    @abstractmethod
    def evidence(self, request: Request) -> Evidence:
        """In TensorFlow ops. No row of the batch may affect another."""

    def empty(self, size: int) -> NamedArrays:
        """The state of a catalogue of `size` items, before any event."""
        return {}

    def added(self, arrays: NamedArrays, events: Events, until: float) -> NamedArrays:
        """With `events` counted. The arrays stand at `until`, and no event is later."""
        return {}

    def fitted(self, events: Events, size: int) -> NamedArrays:
        """State that takes all the events at once. A training makes it, and a refresh keeps it."""
        return {}

    def aged(self, arrays: NamedArrays, seconds: float) -> NamedArrays:
        """Those of the arrays that decay, as they stand so much later, which may be infinite."""
        return {}

    def moved(self, arrays: NamedArrays, rows: np.ndarray, size: int) -> NamedArrays:
        """For a catalogue of `size` items, in which the present ones have these `rows`, or PAD."""
        return {name: _moved(arrays[name], rows, empty) for name, empty in self.empty(size).items()}

    def merged(
        self, ours: NamedArrays, live: NamedArrays, clicks: Events, until: float
    ) -> NamedArrays:
        """With the `clicks` that the `live` model counted while this one was being trained.

        They have only items and times. A signal that needs more can take it from `live`.
        """
        return self.added(ours, clicks, until)


def hours_between(earlier: tf.Tensor, later: tf.Tensor) -> tf.Tensor:
    """From 0 to MAX_HOURS. Either time may be infinite."""
    seconds = tf.where(later > earlier, later - earlier, np.float64(0))
    return tf.cast(tf.minimum(seconds / HOUR, MAX_HOURS), tf.float32)


def with_gains(ours: np.ndarray, live: np.ndarray, clicks: Events) -> np.ndarray:
    """For `Signal.merged`: the counts [N, k] of `live`, as far as `clicks` explain its lead."""
    added = np.bincount(clicks.items, minlength=len(ours))[:, None]
    return (ours + np.clip(live - ours, 0, added)).astype(ours.dtype)


def _moved(array: Any, rows: np.ndarray, empty: Any) -> Any:
    kept = rows != PAD
    if not scipy.sparse.issparse(array):
        empty[rows[kept]] = array[kept]
        return empty
    pairs = array.tocoo()
    both = kept[pairs.row] & kept[pairs.col]
    places = rows[pairs.row[both]], rows[pairs.col[both]]
    return scipy.sparse.csr_array((pairs.data[both], places), empty.shape)
