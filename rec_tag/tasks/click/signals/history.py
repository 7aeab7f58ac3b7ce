"""What signals share to follow a user's latest clicks from item to item."""

from __future__ import annotations

import numpy as np

from rec_tag import ops
from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.state import State
from rec_tag.tasks.click.signals.base import Features

CLICKS_READ = 20
CLICK_DECAY = 0.7

# [CLICKS_READ, 3]: the weight of each click, oldest first, in three views of a history.
VIEWS = ("last", "recent", "all")
_STEPS_BACK = np.arange(CLICKS_READ)[::-1]
VIEW_WEIGHTS = np.array(
    [_STEPS_BACK == 0, CLICK_DECAY**_STEPS_BACK, _STEPS_BACK >= 0], np.float32
).T
RECENT = VIEWS.index("recent")


def weighted_clicks(clicks: tf.Tensor) -> ops.CooBatch:
    """`Request.clicks` as sparse scores of items, with a value for each view."""
    places = ops.CooBatch.listed(clicks, tf.range(CLICKS_READ))
    return places.valued(tf.gather(VIEW_WEIGHTS, places.values))


def product(variables: State, matrix: str, scores: ops.CooBatch) -> ops.CooBatch:
    """`scores`, with values [E, V], times the item-to-item matrix of that name."""
    found, source = state.matrix_in_graph(variables, matrix).follow(scores)
    return found.valued(found.values[:, None] * tf.gather(scores.values, source)).merged()[0]


def one_view(scores: ops.CooBatch, view: int = RECENT) -> ops.CooBatch:
    return scores.valued(scores.values[:, view])


def log_scores(scores: ops.CooBatch, rows: tf.Tensor) -> tf.Tensor:
    """The logarithm, which is 0 at 0, of item-to-item scores at the candidates `rows`."""
    return tf.math.log1p(scores.per_row(tf.maximum(rows, 0)) / 0.02)


def by_view(name: str, values: tf.Tensor) -> Features:
    """`values` [B, C, views] as a feature for each view."""
    return {f"{name} {view}": values[..., place] for place, view in enumerate(VIEWS)}


def mean_over_clicks(values: tf.Tensor, clicks: tf.Tensor) -> tf.Tensor:
    """[B, n, H] to [B, n], over the places that hold a click."""
    present = tf.cast(clicks != PAD, tf.float32)[:, None]
    return tf.math.divide_no_nan(tf.reduce_sum(values * present, 2), tf.reduce_sum(present, 2))
