"""How much an item's attributes, such as brand and price, are like those of the user's clicks."""

from __future__ import annotations

from functools import partial
from types import MappingProxyType

from rec_tag import ops
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.attributes import SLOTS, slots_of
from rec_tag.tasks.click.setup import Setup
from rec_tag.tasks.click.signals.base import Evidence, Features, Request, Signal
from rec_tag.tasks.click.signals.history import product

MAX_LEARNED = 8  # The first attributes. Each adds to the memory of training; all can filter.


class Attributes(Signal):
    """It reads the catalogue's attributes, and has no state. A number counts by its quantile."""

    name = "attributes"
    prior = MappingProxyType({"match recent": 0.5, "match dislikes": -0.5})
    similarity_prior = MappingProxyType({"match recent": 0.5, "distance recent": -0.5})

    def applies(self, setup: Setup) -> bool:
        return bool(setup.attributes)

    def evidence(self, request: Request) -> Evidence:
        return Evidence(partial(_features, request))


def _features(request: Request, rows: tf.Tensor) -> Features:
    views, features = request.long, {}
    matches = _matches(request, rows)
    for attribute, slot in [*slots_of(request.setup.attributes).items()][:MAX_LEARNED]:
        features |= views.features(f"{attribute.name}: match", matches[slot])
        if attribute.type == "number":
            quantiles = tf.convert_to_tensor(request.state["quantiles"])[:, slot]
            distances = tf.abs(views.gaps(quantiles, rows))
            features |= views.features(f"{attribute.name}: distance", distances)
        if attribute.is_number:
            own = state.gather(request.state, "quantiles", rows)[..., slot]
            features[f"{attribute.name}: quantile"] = tf.where(tf.math.is_nan(own), 0.5, own)
    return features


def _matches(request: Request, rows: tf.Tensor) -> tf.Tensor:
    """[slots, B, C, V]: the mean cosine between a candidate's values and those of the clicks."""
    variables, views = request.state, request.long
    clicked = product(variables, "item_values", views.cells())
    entries: ops.CooBatch = state.matrix_in_graph(variables, "item_values")[tf.reshape(rows, [-1])]
    products = clicked.at(entries.rows // tf.shape(rows)[1], entries.columns)
    slots = tf.cast(state.gather(variables, "value_keys", entries.columns) % SLOTS, tf.int32)
    count, size = min(len(request.setup.attributes), MAX_LEARNED) + 1, tf.size(rows)
    places = tf.where(slots < count, slots * size + entries.rows, -1)
    sums = tf.math.unsorted_segment_sum(products * entries.values[:, None], places, count * size)
    sums = tf.reshape(sums, [count, *tf.unstack(tf.shape(rows)), len(views.names)])
    return tf.math.divide_no_nan(sums, views.totals())
