"""How much an item is clicked, lately and of all time."""

from __future__ import annotations

from functools import partial
from types import MappingProxyType

import numpy as np

from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.counts import (
    CLICKS,
    EXPECTED_CLICKS,
    HALF_LIFE_HOURS,
    IMPRESSION_CLICKS,
)
from rec_tag.tasks.click.signals.base import Evidence, Features, Request, Signal, hours_between
from rec_tag.tasks.click.signals.history import mean_over_clicks

PROPOSING_HOURS = (6, 168, np.inf)
CTR_PSEUDO_COUNT = 2.0


class Trending(Signal):
    """Proposes the most clicked items, at three half-lives."""

    name = "trending"
    prior = MappingProxyType({"trend 6h": 0.2, "trend 168h": 0.2})
    impression_prior = MappingProxyType(
        {"ctr 6h": 0.5, "ctr 168h": 0.0, "trend 6h": 0.0, "trend 168h": 0.0}
    )

    def evidence(self, request: Request) -> Evidence:
        clicks = tf.convert_to_tensor(request.state["decayed"])[CLICKS]
        lists = [clicks[HALF_LIFE_HOURS.index(hours)] for hours in PROPOSING_HOURS]
        return Evidence(partial(_features, request), for_all=lists)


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
    popularity = tf.math.log1p(tf.gather(all_clicks[-1], tf.maximum(request.clicks, 0)))
    return {
        **at_half_lives("clicks", tf.math.log1p(counts[CLICKS] / 0.2), *HALF_LIFE_HOURS),
        **at_half_lives("trend", tf.math.log1p(current[CLICKS] / 0.2), 0.25, 1, 6, 168),
        **at_half_lives("ctr", tf.math.log(clicked / expected), 6, 168),
        "staleness": tf.math.log1p(stale),
        "traffic": tf.math.log1p(tf.reduce_sum(all_clicks[HALF_LIFE_HOURS.index(6)])),
        "history popularity": mean_over_clicks(popularity[:, None], request.clicks),
    }
