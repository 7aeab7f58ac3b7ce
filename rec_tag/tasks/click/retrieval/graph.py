"""A scorer and a catalogue together, on rows of the catalogue. Training and serving share this."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from rec_tag.data.clicks.durations import DAY
from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.state import State
from rec_tag.tasks.click.retrieval.candidates import generate_candidates, varied_items
from rec_tag.tasks.click.retrieval.conditions import read_limits
from rec_tag.tasks.click.retrieval.filters import Allowed, Filters, top_rows
from rec_tag.tasks.click.scorer import ClickScorer
from rec_tag.tasks.click.setup import Setup
from rec_tag.tasks.click.signals import SIGNALS
from rec_tag.tasks.click.signals.base import Features, Request, Signal
from rec_tag.tasks.click.signals.history import (
    CLICKS_READ,
    LONG_CLICKS_READ,
    LONG_VIEWS,
    RECENT_VIEWS,
    History,
    Views,
    latest,
)
from rec_tag.tasks.click.signals.trending import CLICKS

PADDING_SCORE = -1e9  # Sorts last, and unlike -inf it is valid JSON.
CANDIDATES = 200  # Or more, if the lists are long.

type SignalFeatures = dict[str, Features]  # By the signal's name.


class CatalogueGraph:
    """Histories are [B, H], oldest first, with PAD anywhere. Times are float64 [B]."""

    def __init__(self, scorer: ClickScorer, variables: State, setup: Setup, top_k: int) -> None:
        self.scorer, self.state, self.setup, self.top_k = scorer, variables, setup, top_k
        self.signals = tuple(signal for signal in SIGNALS if signal.applies(setup))
        self.width = max(CANDIDATES, top_k + CANDIDATES // 2)
        self.dimensions: int = variables["vectors"].shape[1]

        # Each is traced once, and shared by the signatures.
        rows, times = tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None], tf.float64)
        vectors = [
            tf.TensorSpec([None, count, self.dimensions]) for count in (scorer.history, None)
        ]
        texts, numbers = tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int32)
        history = History(rows, tf.TensorSpec([None, None], tf.float64), rows)
        request = [
            history,
            rows,
            Filters(rows, times, times, texts, texts, numbers),
            tf.TensorSpec([], tf.bool),
        ]
        self.score_vectors = tf.function(self._score_vectors, vectors, autograph=False)
        self.candidates = tf.function(self._candidates, request, autograph=False)
        self.score_rows = tf.function(self._score_rows, [rows, rows], autograph=False)
        self.count_terms = tf.function(self._count_terms, [rows, rows, times], autograph=False)

    @property
    def feature_names(self) -> list[tuple[str, str]]:
        """Each with its signal's name, in the order in which `candidates` gives them."""
        self.candidates.get_concrete_function()  # They are known once the signals have been traced.
        return self._feature_names

    def weights(self, prior: Callable[[Signal], Mapping[str, Any]], none: Any = 0.0) -> np.ndarray:
        """[F, ...]: one of the signals' priors for each feature, or else `none`."""
        priors = {signal.name: prior(signal) for signal in self.signals}
        keys = ((signal, name.rpartition(": ")[2]) for signal, name in self.feature_names)
        return np.array([priors[signal].get(name, none) for signal, name in keys], np.float32)

    @cached_property
    def impression_weights(self) -> np.ndarray:
        """As `weights`, for `count_terms`."""
        weights = {signal.name: dict(signal.impression_prior) for signal in self.signals}
        return np.array(tf.nest.flatten(weights), np.float32)

    def _score_rows(self, history: tf.Tensor, candidates: tf.Tensor) -> tf.Tensor:
        """[B, C]: the model's score of the texts."""
        clicks = self.vectors(latest(history, history != PAD, self.scorer.history, PAD))
        clicks = latest(clicks, present(clicks), self.scorer.history, 0.0)  # A title may be empty.
        return self.score_vectors(clicks, self.vectors(candidates))

    def vectors(self, rows: tf.Tensor) -> tf.Tensor:
        return state.vectors(self.state, rows) * tf.cast(rows != PAD, tf.float32)[..., None]

    def _candidates(
        self, history: History, given: tf.Tensor, filters: Filters, by_title: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The `given` rows and then the retrieved ones, [B, C], and their features [B, C, F].

        The batch must not be empty. With `by_title`, the whole catalogue is also searched for the
        titles nearest to the last click's, which takes long.
        """
        request = self._request(history, _effective_time(self.state, history, filters.at))
        evidence = {signal.name: signal.evidence(request) for signal in self.signals}
        allowed = Allowed(self.state, self.setup, history, filters)
        extra = [given[:, :0]]
        if self.setup.attributes:
            limits = read_limits(self.setup.attributes, filters.max_per)
            clicks = tf.convert_to_tensor(self.state["decayed"])[CLICKS, -1]
            extra.append(varied_items(allowed, clicks, limits, self.top_k))
        if self.setup.title_dimensions:
            nearest = partial(self._nearest_titles, request.history.rows[:, -1], allowed)
            extra.append(tf.cond(by_title, nearest, lambda: given[:, :0]))
        rows = generate_candidates(
            [*evidence.values()], allowed, given, tf.concat(extra, axis=1), self.top_k, self.width
        )
        features = {name: each.features(rows) for name, each in evidence.items()}
        self._feature_names = sorted(
            (signal, name) for signal in features for name in features[signal]
        )
        return rows, _stacked(features, rows)

    def _nearest_titles(self, rows: tf.Tensor, allowed: Allowed) -> tf.Tensor:
        # Zeros after the title's vector, since slicing the catalogue's vectors would copy them.
        in_title = np.arange(self.dimensions) < self.setup.title_dimensions
        scores = state.products(self.state, self.vectors(rows) * in_title.astype(np.float32))
        return top_rows(tf.gather(allowed.by_filter, allowed.groups), scores, self.top_k)

    def _count_terms(self, history: tf.Tensor, rows: tf.Tensor, at: tf.Tensor) -> tf.Tensor:
        """[B, C, terms]: the features that the signals offer for impressions."""
        request, terms = self._request(History.plain(history), at), {}
        for signal in self.signals:
            if signal.impression_prior:
                features = signal.evidence(request).features(rows)
                terms[signal.name] = {name: features[name] for name in signal.impression_prior}
        return _stacked(terms, rows)

    def _request(self, history: History, at: tf.Tensor) -> Request:
        clicks = history.clicks()
        views = partial(Views.of, clicks, history.disliked(), self.setup.kinds)
        recent, long = views(CLICKS_READ, RECENT_VIEWS), views(LONG_CLICKS_READ, LONG_VIEWS)
        scores = partial(self.score_rows, clicks.rows) if self.scorer.ranks_catalogue else None
        return Request(self.state, self.setup, clicks, recent, long, at, scores)

    def _score_vectors(self, history: tf.Tensor, candidates: tf.Tensor) -> tf.Tensor:
        # Several ops fail on an empty batch or row, so add one of padding where there is none.
        rows, width = tf.shape(candidates)[0], tf.shape(candidates)[1]
        extra_row, extra_column = tf.cast(rows == 0, tf.int32), tf.cast(width == 0, tf.int32)
        scores = self.scorer.score(
            tf.pad(history, [[0, extra_row], [0, 0], [0, 0]]),
            tf.pad(candidates, [[0, extra_row], [0, extra_column], [0, 0]]),
        )
        return tf.where(present(candidates), scores[:rows, :width], PADDING_SCORE)


def present(vectors: tf.Tensor) -> tf.Tensor:
    return tf.reduce_any(vectors != 0, axis=-1)


def _stacked(features: SignalFeatures, rows: tf.Tensor) -> tf.Tensor:
    """[B, C, F], in the order of the names, and 0 at padding."""
    is_present = rows != PAD
    parts = tf.stack([tf.where(is_present, part, 0.0) for part in tf.nest.flatten(features)])
    return tf.transpose(parts, [1, 2, 0])  # Several times quicker than stacking on the last axis.


def _effective_time(variables: State, history: History, at: tf.Tensor) -> tf.Tensor:
    """[B]: the clock stops a day after the last event or publication that is known.

    A model of a log that ended long ago thus answers as it would have soon after the end.
    """
    published = tf.pad(variables["sorted_opens"], [[1, 0]], constant_values=-np.inf)
    newest = tf.gather(published, tf.searchsorted(published, at, "right") - 1)
    clicked = tf.reduce_max(tf.where(history.rows != PAD, history.times, np.float64(0)), axis=1)
    known = tf.maximum(newest, variables["counted_until"])
    known = tf.where(clicked > 0, tf.maximum(known, clicked), known)
    return tf.where(known > -np.inf, tf.minimum(at, known + DAY), at)
