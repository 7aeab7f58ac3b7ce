"""How new an item is."""

from __future__ import annotations

from functools import partial
from types import MappingProxyType

from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.signals.base import Evidence, Features, Request, Signal, hours_between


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

    return {
        "age": tf.math.log1p(hours_between(published, at)),
        "newer items": tf.math.log1p(newer),
        "age when counted": tf.math.log1p(hours_between(published, until)),
    }
