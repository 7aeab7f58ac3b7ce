"""How much an item is clicked, lately and of all time."""

from __future__ import annotations

from functools import partial
from types import MappingProxyType

import numpy as np

from rec_tag.data.clicks.durations import HOUR
from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.events import Events
from rec_tag.tasks.click.catalogue.state import NamedArrays
from rec_tag.tasks.click.signals.base import Evidence, Features, Request, Signal, hours_between

HALF_LIFE_HOURS = (0.25, 1, 6, 24, 168, 720, np.inf)
HALF_LIVES = np.array(HALF_LIFE_HOURS) * HOUR
# The kinds of count. Expected clicks are those that users who pick at random would have made.
CLICKS, IMPRESSION_CLICKS, EXPECTED_CLICKS = KINDS = range(3)

PROPOSING_HOURS = (6, np.inf)
CTR_PSEUDO_COUNT = 2.0


class Trending(Signal):
    """Proposes the most clicked items, of the last hours and of all time.

    Its state is `decayed` [kinds, half-lives, N], so that each list reads contiguous counts.
    """

    name = "trending"
    prior = MappingProxyType({"trend 6h": 0.2, "trend 168h": 0.2})
    impression_prior = MappingProxyType(
        {"ctr 6h": 0.5, "ctr 168h": 0.0, "trend 6h": 0.0, "trend 168h": 0.0}
    )

    def evidence(self, request: Request) -> Evidence:
        clicks = tf.convert_to_tensor(request.state["decayed"])[CLICKS]
        lists = [clicks[HALF_LIFE_HOURS.index(hours)] for hours in PROPOSING_HOURS]
        return Evidence(partial(_features, request), for_all=lists)

    def empty(self, size: int) -> NamedArrays:
        return {"decayed": np.zeros((len(KINDS), len(HALF_LIVES), size), np.float32)}

    def added(self, arrays: NamedArrays, events: Events, until: float) -> NamedArrays:
        counts = arrays["decayed"].copy()
        size = counts.shape[-1]
        for half_life, weights in enumerate(_decay(until - events.times)):
            counts[CLICKS, half_life] += np.bincount(events.items, weights, size)
            weights *= events.in_impression
            counts[IMPRESSION_CLICKS, half_life] += np.bincount(events.items, weights, size)
        shown = events.shown.flat() - PAD
        for half_life, weights in enumerate(_decay(until - events.shown_times)):
            weights = np.repeat(weights * events.click_rates, events.shown.lengths)
            counts[EXPECTED_CLICKS, half_life] += np.bincount(shown, weights, size + 1)[1:]
        return {"decayed": counts}

    def aged(self, arrays: NamedArrays, seconds: float) -> NamedArrays:
        return {"decayed": arrays["decayed"] * _decay(np.array([seconds])).astype(np.float32)}

    def moved(self, arrays: NamedArrays, rows: np.ndarray, size: int) -> NamedArrays:
        moved, kept = self.empty(size), rows != PAD
        moved["decayed"][..., rows[kept]] = arrays["decayed"][..., kept]
        return moved

    def merged(
        self, ours: NamedArrays, live: NamedArrays, clicks: Events, until: float
    ) -> NamedArrays:
        """The click rates come from `live`, as far as `clicks` explain its lead."""
        counts = ours["decayed"]
        added = self.added(self.empty(counts.shape[-1]), clicks, until)["decayed"][CLICKS]
        gain = np.clip(live["decayed"] - counts, 0, added.sum(axis=1, keepdims=True))
        gain[CLICKS] = added
        return {"decayed": counts + gain}


def _features(request: Request, rows: tf.Tensor) -> Features:
    """The "clicks" are as they were last counted, and a "trend" is decayed to the request."""
    counts = state.gather(request.state, "decayed", rows, axis=2)  # [kinds, half-lives, B, C]
    stale = hours_between(request.state["counted_until"], request.at[:, None])
    current = counts * 2 ** (-stale / np.array(HALF_LIFE_HOURS, np.float32)[:, None, None])
    clicked, expected = (
        current[kind] + CTR_PSEUDO_COUNT for kind in (IMPRESSION_CLICKS, EXPECTED_CLICKS)
    )

    def at_half_lives(name: str, values: tf.Tensor, *chosen: float) -> Features:
        return {f"{name} {hours}h": values[HALF_LIFE_HOURS.index(hours)] for hours in chosen}

    all_clicks = tf.convert_to_tensor(request.state["decayed"])[CLICKS]
    popularity, recent = tf.math.log1p(all_clicks[-1]), request.recent
    weights = recent.weights[..., recent.names.index("all")]
    of_clicks = tf.reduce_sum(weights * tf.gather(popularity, tf.maximum(recent.rows, 0)), axis=1)
    return {
        **at_half_lives(
            "clicks", tf.math.log1p(counts[CLICKS] / 0.2), 0.25, 1, 6, 24, 168, 720, np.inf
        ),
        **at_half_lives("trend", tf.math.log1p(current[CLICKS] / 0.2), 0.25, 1, 6, 168),
        **at_half_lives("ctr", tf.math.log(clicked / expected), 6, 168),
        "staleness": tf.math.log1p(stale),
        "traffic": tf.math.log1p(tf.reduce_sum(all_clicks[HALF_LIFE_HOURS.index(6)])),
        "history popularity": tf.math.divide_no_nan(of_clicks, tf.reduce_sum(weights, 1))[:, None],
    }


def _decay(seconds: np.ndarray) -> np.ndarray:
    """[half-lives, n]: what is left of an event after so long."""
    return np.exp2(-np.minimum(seconds, 1e12) / HALF_LIVES[:, None])
