"""A scorer and a catalogue together, on rows of the catalogue. Training and serving share this."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any

import numpy as np

from rec_tag.data.clicks.durations import DAY
from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.state import State
from rec_tag.tasks.click.retrieval.candidates import Filters, generate_candidates
from rec_tag.tasks.click.scorer import ClickScorer
from rec_tag.tasks.click.signals import SIGNALS
from rec_tag.tasks.click.signals.base import Features, Request
from rec_tag.tasks.click.signals.history import CLICKS_READ

PADDING_SCORE = -1e9  # Sorts last, and unlike -inf it is valid JSON.
CANDIDATES = 200  # Or more, if the lists are long.

type SignalFeatures = dict[str, Features]  # By the signal's name. Each feature is [B, C].


class CatalogueGraph:
    """Histories are [B, H] rows, oldest first, with PAD anywhere. Times are float64 [B]."""

    def __init__(self, scorer: ClickScorer, variables: State, top_k: int) -> None:
        self.scorer, self.state, self.top_k = scorer, variables, top_k
        self.signals = tuple(SIGNALS)
        self.width = max(CANDIDATES, top_k + CANDIDATES // 2)
        self.dimensions: int = variables["vectors"].shape[1]

        # Each is traced once, and shared by the signatures.
        rows, times = tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None], tf.float64)
        vectors = [
            tf.TensorSpec([None, count, self.dimensions]) for count in (scorer.history, None)
        ]
        filters = Filters(rows, times, times, tf.TensorSpec([None], tf.int64))
        self.score_vectors = tf.function(self._score_vectors, vectors, autograph=False)
        self.candidates = tf.function(self._candidates, [rows, rows, filters], autograph=False)
        self.score_rows = tf.function(self._score_rows, [rows, rows], autograph=False)
        self.count_terms = tf.function(self._count_terms, [rows, rows, times], autograph=False)

    @cached_property
    def prior_weights(self) -> np.ndarray:
        """[F]: the signals' priors, for `stacked` features."""
        _, features = self.candidates.get_concrete_function().structured_outputs
        priors = {signal.name: signal.prior for signal in self.signals}
        weights = {
            signal: {name: priors[signal].get(name, 0.0) for name in own}
            for signal, own in features.items()
        }
        return np.array(tf.nest.flatten(weights), np.float32)

    @cached_property
    def impression_weights(self) -> np.ndarray:
        """As `prior_weights`, for `count_terms`."""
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
        self, history: tf.Tensor, given: tf.Tensor, filters: Filters
    ) -> tuple[tf.Tensor, SignalFeatures]:
        """The `given` rows and then the other retrieved ones, [B, C], and their features.

        The batch must not be empty.
        """
        request = self._request(history, _effective_time(self.state, filters.at))
        evidence = {signal.name: signal.evidence(request) for signal in self.signals}
        filters = filters._replace(excluded=tf.concat([history, filters.excluded], axis=1))
        found = generate_candidates(
            self.state, [*evidence.values()], filters, self.top_k, self.width
        )
        is_given = tf.reduce_any(found[:, :, None] == given[:, None], axis=2)
        rows = tf.concat([given, tf.where(is_given, PAD, found)], axis=1)
        features = {name: each.features(rows) for name, each in evidence.items()}
        return rows, _zero_at_padding(features, rows)

    def _count_terms(self, history: tf.Tensor, rows: tf.Tensor, at: tf.Tensor) -> SignalFeatures:
        """The features that the signals offer for impressions."""
        request, terms = self._request(history, at), {}
        for signal in self.signals:
            if signal.impression_prior:
                features = signal.evidence(request).features(rows)
                terms[signal.name] = {name: features[name] for name in signal.impression_prior}
        return _zero_at_padding(terms, rows)

    def _request(self, history: tf.Tensor, at: tf.Tensor) -> Request:
        clicks = latest(history, history != PAD, CLICKS_READ, PAD)
        scores = partial(self.score_rows, history) if self.scorer.ranks_catalogue else None
        return Request(
            self.state, history, clicks, at, self.scorer.titles.encoder.dimensions, scores
        )

    def _score_vectors(self, history: tf.Tensor, candidates: tf.Tensor) -> tf.Tensor:
        # Several ops fail on an empty batch or row, so add one of padding where there is none.
        rows, width = tf.shape(candidates)[0], tf.shape(candidates)[1]
        extra_row, extra_column = tf.cast(rows == 0, tf.int32), tf.cast(width == 0, tf.int32)
        scores = self.scorer.score(
            tf.pad(history, [[0, extra_row], [0, 0], [0, 0]]),
            tf.pad(candidates, [[0, extra_row], [0, extra_column], [0, 0]]),
        )
        return tf.where(present(candidates), scores[:rows, :width], PADDING_SCORE)


def stacked(features: SignalFeatures) -> tf.Tensor:
    """[B, C, F], in the order of the names."""
    return tf.stack(tf.nest.flatten(features), axis=2)


def no_filters(at: tf.Tensor | np.ndarray) -> Filters:
    size = tf.size(at)
    earliest = tf.fill([size], np.float64(-np.inf))
    return Filters(
        tf.zeros([size, 0], tf.int32),
        tf.convert_to_tensor(at),
        earliest,
        tf.zeros([size], tf.int64),
    )


def latest(history: tf.Tensor, is_click: tf.Tensor, count: int, padding: Any) -> tf.Tensor:
    """[B, H, ...] with padding anywhere to [B, count, ...] with padding in front."""
    places = tf.where(is_click, tf.range(1, tf.shape(history)[1] + 1), 0)
    last = tf.math.top_k(tf.pad(places, [[0, 0], [count, 0]]), count).values[:, ::-1]
    in_front = [[0, 0], [1, 0]] + [[0, 0]] * (len(history.shape) - 2)
    return tf.gather(tf.pad(history, in_front, constant_values=padding), last, batch_dims=1)


def present(vectors: tf.Tensor) -> tf.Tensor:
    return tf.reduce_any(vectors != 0, axis=-1)


def _zero_at_padding(features: SignalFeatures, rows: tf.Tensor) -> SignalFeatures:
    return tf.nest.map_structure(lambda values: tf.where(rows != PAD, values, 0.0), features)


def _effective_time(variables: State, at: tf.Tensor) -> tf.Tensor:
    """[B]: the clock stops a day after the last event or publication that the catalogue knows.

    A model of a log that ended long ago thus answers as it would have soon after the end.
    """
    published = tf.pad(variables["sorted_opens"], [[1, 0]], constant_values=-np.inf)
    newest = tf.gather(published, tf.searchsorted(published, at, "right") - 1)
    known = tf.maximum(newest, variables["counted_until"])
    return tf.where(known > -np.inf, tf.minimum(at, known + DAY), at)
