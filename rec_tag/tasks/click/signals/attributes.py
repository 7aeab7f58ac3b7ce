"""How much an item's attributes, such as brand and price, are like those of the user's clicks."""

from __future__ import annotations

from functools import partial
from types import MappingProxyType

from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.attributes import SLOTS, slots_of
from rec_tag.tasks.click.catalogue.state import State
from rec_tag.tasks.click.setup import Setup
from rec_tag.tasks.click.signals.base import Evidence, Features, Request, Signal

MAX_LEARNED = 8  # The first attributes. Each adds to the memory of training; all can filter.
PSEUDO_CLICKS = 2.0  # With the usual values, which a history's own must outweigh.
MIN_SHARE = 0.01  # A rarer value counts as one that so many items have.


class Attributes(Signal):
    """It reads the catalogue's attributes, and has no state. A number counts by its quantile."""

    name = "attributes"
    prior = MappingProxyType({"lift recent": 0.5, "streak": 1.0, "lift dislikes": -0.3})
    similarity_prior = MappingProxyType(
        {"match recent": (1.5, 0.5), "distance recent": (-1.0, -0.5)}
    )

    def applies(self, setup: Setup) -> bool:
        return bool(setup.attributes)

    def evidence(self, request: Request) -> Evidence:
        return Evidence(partial(_features, request))


def _features(request: Request, rows: tf.Tensor) -> Features:
    views = request.long
    features: Features = {}
    matches, lifts, streaks = _matches(request, rows)
    for attribute, slot in [*slots_of(request.setup.attributes).items()][:MAX_LEARNED]:
        features |= views.features(f"{attribute.name}: match", matches[slot])
        if attribute.type == "category":
            features |= views.features(f"{attribute.name}: lift", lifts[slot])
            features[f"{attribute.name}: streak"] = streaks[slot, ..., views.names.index("recent")]
        if attribute.type == "number":
            quantiles = tf.convert_to_tensor(request.state["quantiles"])[:, slot]
            distances = tf.abs(views.gaps(quantiles, rows))
            features |= views.features(f"{attribute.name}: distance", distances)
        if attribute.is_number:
            own = state.gather(request.state, "quantiles", rows)[..., slot]
            features[f"{attribute.name}: quantile"] = tf.where(tf.math.is_nan(own), 0.5, own)
    return features


def _matches(request: Request, rows: tf.Tensor) -> list[tf.Tensor]:
    """[slots, B, C, V] each: the mean cosine to the clicks, and the highest lift and streak.

    A value's lift is how far the clicks raise the log odds that the next item has it too. Its
    streak is near 0 unless several clicks, and nearly all, have it, as when a user browses a shelf.
    """
    variables, views = request.state, request.long
    matrix, cells = state.matrix_in_graph(variables, "item_values"), views.cells()
    found, source = matrix.follow(cells)
    weights = tf.gather(cells.values, source)
    clicked = found.valued(tf.concat([weights * found.values[:, None], weights], 1)).merged()[0]

    entries = matrix[tf.reshape(rows, [-1])]
    users = entries.rows // tf.shape(rows)[1]
    products, counts = tf.split(clicked.at(users, entries.columns), 2, axis=1)
    totals, usual = tf.gather(views.totals()[:, 0], users), _shares(variables, entries.columns)
    lifts = _logit((counts + PSEUDO_CLICKS * usual) / (totals + PSEUDO_CLICKS)) - _logit(usual)
    streaks = tf.math.divide_no_nan(counts, totals) ** 4 * (totals - 1) * -tf.math.log(usual)

    slots = tf.cast(state.gather(variables, "value_keys", entries.columns) % SLOTS, tf.int32)
    count, size = min(len(request.setup.attributes), MAX_LEARNED) + 1, tf.size(rows)
    places = tf.where(slots < count, slots * size + entries.rows, -1)
    sums = tf.math.unsorted_segment_sum(products * entries.values[:, None], places, count * size)
    highest = [
        tf.math.unsorted_segment_max(each, places, count * size) for each in (lifts, streaks)
    ]
    shape = [count, *tf.unstack(tf.shape(rows)), len(views.names)]
    cosines = tf.math.divide_no_nan(tf.reshape(sums, shape), views.totals())
    return [cosines, *(tf.reshape(tf.nn.relu(each), shape) for each in highest)]


def _shares(variables: State, values: tf.Tensor) -> tf.Tensor:
    """[E, 1]: the share of the items that have each of these values."""
    ends = [state.gather(variables, "value_items_starts", values + step) for step in (1, 2)]
    shares = tf.cast(ends[1] - ends[0], tf.float32) / tf.cast(
        tf.size(variables["keys"]), tf.float32
    )
    return tf.clip_by_value(shares, MIN_SHARE, 1 - MIN_SHARE)[:, None]


def _logit(shares: tf.Tensor) -> tf.Tensor:
    return tf.math.log(shares / (1 - shares))
