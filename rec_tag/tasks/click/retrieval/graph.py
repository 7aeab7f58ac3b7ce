"""A scorer and a catalogue together, on rows of the catalogue. Training and serving share this."""

from __future__ import annotations

from typing import Any

import numpy as np

from rec_tag import ops
from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.state import State
from rec_tag.tasks.click.retrieval import features
from rec_tag.tasks.click.retrieval.candidates import Filters, generate_candidates
from rec_tag.tasks.click.retrieval.neighbours import (
    CLICKS_READ,
    RECENT,
    VIEW_WEIGHTS,
    Neighbours,
    covisit_cosines,
)
from rec_tag.tasks.click.scorer import ClickScorer

PADDING_SCORE = -1e9  # Sorts last, and unlike -inf it is valid JSON.
CANDIDATES = 200  # Or more, if the lists are long.
# What the events add to a text score. Each is 0 for an item that has none.
COUNT_TERMS = ("ctr 6h", "ctr 168h", "trend 6h", "trend 168h", "covisits recent")


class CatalogueGraph:
    """Histories are [B, H] rows, oldest first, with PAD anywhere. Times are float64 [B]."""

    def __init__(self, scorer: ClickScorer, variables: State, top_k: int) -> None:
        self.scorer, self.state, self.top_k = scorer, variables, top_k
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

    def _score_rows(self, history: tf.Tensor, candidates: tf.Tensor) -> tf.Tensor:
        """[B, C]: the model's score of the texts."""
        clicks = self.vectors(latest(history, history != PAD, self.scorer.history, PAD))
        clicks = latest(clicks, present(clicks), self.scorer.history, 0.0)  # A title may be empty.
        return self.score_vectors(clicks, self.vectors(candidates))

    def vectors(self, rows: tf.Tensor) -> tf.Tensor:
        return state.vectors(self.state, rows) * tf.cast(rows != PAD, tf.float32)[..., None]

    def _candidates(
        self, history: tf.Tensor, given: tf.Tensor, filters: Filters
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The `given` rows and then the retrieved ones, [B, C], and their features [B, C, F].

        The batch must not be empty.
        """
        clicks = latest(history, history != PAD, CLICKS_READ, PAD)
        neighbours = Neighbours.of(self.state, clicks)
        filters = filters._replace(excluded=tf.concat([history, filters.excluded], axis=1))
        retrieved = generate_candidates(self.state, neighbours, filters, self.top_k, self.width)
        rows, at = tf.concat([given, retrieved], 1), features.effective_time(self.state, filters.at)
        named = {
            **features.recency_features(self.state, clicks, rows, at),
            **features.count_features(self.state, clicks, rows, at),
            **features.neighbour_features(neighbours, rows),
            **features.text_features(
                self.state, clicks, rows, self.scorer.titles.encoder.dimensions
            ),
            "model score": self.score_rows(history, rows) if self.scorer.ranks_catalogue else 0.0,
        }
        described = tf.where(rows[..., None] != PAD, features.stacked(named, rows), 0.0)
        return rows, tf.ensure_shape(described, [None, None, len(features.FEATURES)])

    def _count_terms(self, history: tf.Tensor, rows: tf.Tensor, at: tf.Tensor) -> tf.Tensor:
        """[B, C, terms]; zeros for PAD."""
        clicks = latest(history, history != PAD, CLICKS_READ, PAD)
        weights = ops.CooBatch.listed(clicks, VIEW_WEIGHTS[:, RECENT])
        covisits = covisit_cosines(self.state, "covisits", weights.valued(weights.values[:, None]))
        named = features.count_features(self.state, clicks, rows, at)
        named["covisits recent"] = features.squashed(covisits.per_row(tf.maximum(rows, 0)))[..., 0]
        terms = tf.stack([named[name] for name in COUNT_TERMS], axis=2)
        return tf.where(rows[..., None] != PAD, terms, 0.0)

    def _score_vectors(self, history: tf.Tensor, candidates: tf.Tensor) -> tf.Tensor:
        # Several ops fail on an empty batch or row, so add one of padding where there is none.
        rows, width = tf.shape(candidates)[0], tf.shape(candidates)[1]
        extra_row, extra_column = tf.cast(rows == 0, tf.int32), tf.cast(width == 0, tf.int32)
        scores = self.scorer.score(
            tf.pad(history, [[0, extra_row], [0, 0], [0, 0]]),
            tf.pad(candidates, [[0, extra_row], [0, extra_column], [0, 0]]),
        )
        return tf.where(present(candidates), scores[:rows, :width], PADDING_SCORE)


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
