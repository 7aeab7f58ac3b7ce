"""How new an item is, also beside the user's last visit."""

from __future__ import annotations

from functools import partial
from types import MappingProxyType

from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.signals.base import (
    MAX_HOURS,
    Evidence,
    Features,
    Request,
    Signal,
    hours_between,
)


class Recency(Signal):
    """Proposes the newest items. It reads the catalogue's own times, and has no state."""

    name = "recency"
    prior = MappingProxyType({"newer items": -0.2})

    def evidence(self, request: Request) -> Evidence:
        published = tf.maximum(request.state["opens"], tf.float64.min)
        return Evidence(partial(_features, request), filler=published)


def _features(request: Request, rows: tf.Tensor) -> Features:
    variables, at = request.state, request.at[:, None]
    published = tf.minimum(state.gather(variables, "opens", rows), at)
    until, times = variables["counted_until"], tf.convert_to_tensor(variables["sorted_opens"])
    older = tf.reshape(tf.searchsorted(times, tf.reshape(published, [-1]), "right"), tf.shape(rows))
    newer = tf.cast(tf.searchsorted(times, request.at, "right")[:, None] - older, tf.float32)

    clicks, age = request.history, hours_between(published, at)
    is_click, last_time = clicks.rows != PAD, clicks.times[:, -1:]
    read_ages = hours_between(state.gather(variables, "opens", clicks.rows), at)
    age_of_read = tf.reduce_min(tf.where(is_click, read_ages, MAX_HOURS), axis=1, keepdims=True)
    idle = tf.where(last_time > 0, hours_between(last_time, at), 0.0)
    return {
        "age": tf.math.log1p(age),
        "uncounted": tf.cast(published > until, tf.float32),
        # A user has probably seen, and passed over, what is older than the newest item they read.
        "newer than read": tf.asinh(age_of_read - age),
        "age of read": tf.math.log1p(age_of_read),
        "newer than visit": tf.where(last_time > 0, tf.asinh(idle - age), 0.0),
        "idle": tf.math.log1p(idle),
        "timed": tf.cast(last_time > 0, tf.float32),
        "history length": tf.math.log1p(tf.math.count_nonzero(is_click, 1, True, tf.float32)),
        "newer items": tf.math.log1p(newer),
        "age when counted": tf.math.log1p(hours_between(published, until)),
    }
