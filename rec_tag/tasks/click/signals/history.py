"""A user's history in the graph, and what signals share to follow it from item to item."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rec_tag import ops
from rec_tag.data.clicks.kinds import DISLIKE, Kinds
from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.state import State

CLICKS_READ, LONG_CLICKS_READ = 20, 100
# For each view of a history, what is left of a click's weight after each later click.
RECENT_VIEWS = {"last": 0.0, "recent": 0.7, "all": 1.0}
LONG_VIEWS = {"recent": 0.7, "long": 0.95, "whole": 1.0}
KIND_DECAY = 0.9  # The same in the view of one kind of click.
SCORE_UNIT = 0.02  # Item-to-item scores above this are on a log scale.


class History(NamedTuple):
    """Events [B, H], oldest first. Items are rows of the catalogue, and PAD is no event."""

    rows: tf.Tensor
    times: tf.Tensor  # float64 epoch seconds, or NO_TIME.
    kinds: tf.Tensor

    @classmethod
    def plain(cls, rows: tf.Tensor) -> History:
        """With no times and no kinds."""
        return cls(rows, tf.zeros_like(rows, tf.float64), tf.zeros_like(rows))

    def disliked(self) -> tf.Tensor:
        return tf.where(self.kinds == DISLIKE, self.rows, PAD)

    def clicks(self) -> History:
        """Without the items that were disliked, and with PAD only in front, at least once."""
        disliked = ops.CooBatch.listed(self.disliked(), 1.0).merged()[0]
        kept = (self.rows != PAD) & (disliked.per_row(tf.maximum(self.rows, 0)) == 0)
        count = tf.shape(self.rows)[1] + 1
        fills = (PAD, np.float64(0), 0)
        return History(
            *(latest(part, kept, count, fill) for part, fill in zip(self, fills, strict=True))
        )


class Views(NamedTuple):
    """The latest clicks and dislikes, with a weight for each in several views of them."""

    rows: tf.Tensor  # [B, n]
    weights: tf.Tensor  # [B, n, V]; 0 at PAD.
    names: list[str]

    @classmethod
    def of(
        cls,
        clicks: History,
        disliked: tf.Tensor,
        kinds: Kinds,
        count: int,
        decays: Mapping[str, float],
    ) -> Views:
        """Beside `decays`, each kind has a view, so that the reranker can learn its worth."""
        rows, numbers = (last_columns(part, count) for part in (clicks.rows, clicks.kinds))
        steps = np.arange(count, dtype=np.float32)[::-1]
        present = tf.cast(rows != PAD, tf.float32)
        views = {name: present * decay**steps for name, decay in decays.items()}
        for kind in kinds.named:
            views[f"kind {kind}"] = present * tf.where(numbers == kind, KIND_DECAY**steps, 0.0)
        weights = tf.stack([*views.values()], axis=2)
        if not kinds.dislikes:
            return cls(rows, weights, [*views])
        disliked = latest(disliked, disliked != PAD, CLICKS_READ, PAD)
        of_dislikes = tf.one_hot(tf.where(disliked != PAD, len(views), PAD), len(views) + 1)
        weights = tf.concat([of_dislikes, tf.pad(weights, [[0, 0], [0, 0], [0, 1]])], axis=1)
        return cls(tf.concat([disliked, rows], axis=1), weights, [*views, "dislikes"])

    def cells(self) -> ops.CooBatch:
        """As sparse scores of items, with a value for each view."""
        places = tf.where(self.rows != PAD)
        return ops.CooBatch(
            tf.shape(self.rows)[0],
            tf.cast(places[:, 0], tf.int32),
            tf.gather_nd(self.rows, places),
            tf.gather_nd(self.weights, places),
        )

    def one(self, scores: ops.CooBatch, name: str) -> ops.CooBatch:
        """Of `scores` with a value for each view, that of one."""
        return scores.valued(scores.values[:, self.names.index(name)])

    def features(self, name: str, values: tf.Tensor) -> dict[str, tf.Tensor]:
        """`values` [..., V] as a feature for each view."""
        parts = tf.unstack(values, len(self.names), axis=-1)
        return {f"{name} {view}": part for view, part in zip(self.names, parts, strict=True)}

    def totals(self) -> tf.Tensor:
        """[B, 1, V]"""
        return tf.reduce_sum(self.weights, axis=1, keepdims=True)

    def gaps(self, of_items: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        """[B, C, V]: the candidates' numbers less the clicks' mean; 0 where NaN or no click is."""
        clicked, own = (tf.gather(of_items, tf.maximum(each, 0)) for each in (self.rows, rows))
        known = ~tf.math.is_nan(clicked)[..., None]
        weights = tf.where(known, self.weights, 0.0)
        sums = tf.reduce_sum(tf.where(known, weights * clicked[..., None], 0.0), 1, keepdims=True)
        gaps = own[..., None] - sums / tf.reduce_sum(weights, axis=1, keepdims=True)
        return tf.where(tf.math.is_finite(gaps), gaps, 0.0)


def latest(history: tf.Tensor, is_click: tf.Tensor, count: Any, padding: Any) -> tf.Tensor:
    """[B, H, ...] with padding anywhere to [B, count, ...] with padding in front."""
    places = tf.where(is_click, tf.range(1, tf.shape(history)[1] + 1), 0)
    last = tf.math.top_k(tf.pad(places, [[0, 0], [count, 0]]), count).values[:, ::-1]
    in_front = [[0, 0], [1, 0]] + [[0, 0]] * (len(history.shape) - 2)
    return tf.gather(tf.pad(history, in_front, constant_values=padding), last, batch_dims=1)


def last_columns(values: tf.Tensor, count: int) -> tf.Tensor:
    """[B, H] to [B, count], with PAD in front."""
    padded = tf.pad(values, [[0, 0], [count, 0]], constant_values=PAD)
    return tf.ensure_shape(padded[:, -count:], [None, count])


def product(variables: State, matrix: str, scores: ops.CooBatch) -> ops.CooBatch:
    """`scores`, with values [E, V], times the sparse matrix of that name."""
    found, source = state.matrix_in_graph(variables, matrix).follow(scores)
    return found.valued(found.values[:, None] * tf.gather(scores.values, source)).merged()[0]


def log_scores(scores: ops.CooBatch, rows: tf.Tensor) -> tf.Tensor:
    """Item-to-item scores at the candidates `rows`, on a log scale that keeps 0 and signs."""
    values = scores.per_row(tf.maximum(rows, 0))
    return tf.sign(values) * tf.math.log1p(tf.abs(values) / SCORE_UNIT)
