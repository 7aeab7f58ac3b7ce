"""Who comes back to which items, and when."""

from __future__ import annotations

from functools import partial
from types import MappingProxyType

import numpy as np

from rec_tag import ops
from rec_tag.data.clicks.durations import HOUR
from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.events import Events
from rec_tag.tasks.click.catalogue.state import NamedArrays
from rec_tag.tasks.click.signals.base import (
    Evidence,
    Features,
    Request,
    Signal,
    hours_between,
    with_gains,
)
from rec_tag.tasks.click.signals.history import KIND_DECAY, LONG_VIEWS
from rec_tag.tasks.click.signals.trending import CLICKS, HALF_LIFE_HOURS

VISIT_GAP = 1800.0  # Seconds without an event, after which a new visit begins.
OWN_HALF_LIFE_HOURS = (168, 720, 2160)
# The columns of `repeats`: counts at two half-lives and of all time, and their summed log gaps.
_TREND_HOURS = (168, 720)
_HALF_LIVES = np.array([*_TREND_HOURS, np.inf, np.inf]) * HOUR
_ALL, _GAPS = 2, 3


class Repeats(Signal):
    """Proposes the user's own most frequent and latest items, for a request that allows them."""

    name = "repeats"
    prior = MappingProxyType({"own count": 0.5, "own long": 0.5})

    def evidence(self, request: Request) -> Evidence:
        clicks = request.history
        present = tf.cast(clicks.rows != PAD, tf.float32)
        steps = tf.cumsum(present, axis=1, exclusive=True, reverse=True)
        sums = {"count": present, "long": LONG_VIEWS["long"] ** steps}
        if request.setup.seen == "exclude":  # Its reranker has met none, so only the prior counts.
            own = _OwnItems(clicks.rows, sums)
            return Evidence(own.log_sums, per_user=[own.scores("count")])

        sums |= {"last": tf.cast(steps == 0, tf.float32), "recent": LONG_VIEWS["recent"] ** steps}
        for kind in request.setup.kinds.named:
            sums[f"kind {kind}"] = tf.where(clicks.kinds == kind, KIND_DECAY**steps, 0.0)
        own = _OwnItems(clicks.rows, sums)

        def features(rows: tf.Tensor) -> Features:
            return (
                own.log_sums(rows) | _timing(request, own, steps, rows) | _of_items(request, rows)
            )

        return Evidence(features, per_user=[own.scores("count"), own.scores("long")])

    def empty(self, size: int) -> NamedArrays:
        return {"repeats": np.zeros((size, len(_HALF_LIVES)), np.float32)}

    def added(self, arrays: NamedArrays, events: Events, until: float) -> NamedArrays:
        repeats = events.repeats
        if not len(repeats.times):
            return {}
        weights = _decay(until - repeats.times)
        weights[:, _GAPS] = np.log1p(repeats.values / HOUR)
        count = partial(np.bincount, repeats.items, minlength=len(arrays["repeats"]))
        return {"repeats": arrays["repeats"] + np.transpose([*map(count, weights.T)]).astype("f4")}

    def aged(self, arrays: NamedArrays, seconds: float) -> NamedArrays:
        return {"repeats": arrays["repeats"] * _decay(np.array([seconds])).astype(np.float32)}

    def merged(
        self, ours: NamedArrays, live: NamedArrays, clicks: Events, until: float
    ) -> NamedArrays:
        return {"repeats": with_gains(ours["repeats"], live["repeats"], clicks)}


class _OwnItems:
    """Sums and extremes over a user's events on each item. Arguments are [B, H]."""

    def __init__(self, rows: tf.Tensor, sums: Features) -> None:
        self.places = tf.where(rows != PAD)
        self.cells, self.which = ops.CooBatch.listed(rows, 1.0).merged()
        self.sums = {name: self.summed(values) for name, values in sums.items()}

    def summed(self, values: tf.Tensor) -> tf.Tensor:
        return self.cells.sums(tf.gather_nd(values, self.places), self.which)

    def highest(self, values: tf.Tensor) -> tf.Tensor:
        return self.cells.maxima(tf.gather_nd(values, self.places), self.which)

    def scores(self, name: str) -> ops.CooBatch:
        """Of equal sums, the one with later events is higher."""
        return self.cells.valued(self.sums[name] + 1e-3 * self.sums["long"])

    def at(self, rows: tf.Tensor, values: Features) -> Features:
        """For each cell to for each candidate; 0 for one that the user never clicked."""
        found = self.cells.features(tf.maximum(rows, 0), [*values.values()])
        return dict(zip(values, found, strict=True))

    def log_sums(self, rows: tf.Tensor) -> Features:
        logs = {f"own {name}": tf.math.log1p(sums / 0.2) for name, sums in self.sums.items()}
        return self.at(rows, logs)


def _timing(request: Request, own: _OwnItems, steps: tf.Tensor, rows: tf.Tensor) -> Features:
    """In what share of their visits the user clicks an item, and whether it is due again."""
    clicks = request.history
    ages = tf.where(clicks.times > 0, hours_between(clicks.times, request.at[:, None]), 0.0)
    # A history starts with PAD, so its first click begins a visit.
    is_new = (clicks.times[:, 1:] - clicks.times[:, :-1] > VISIT_GAP) | (clicks.rows[:, :-1] == PAD)
    starts = tf.pad(tf.cast(is_new & (clicks.rows[:, 1:] != PAD), tf.float32), [[0, 0], [1, 0]])

    def share(hours: float) -> tf.Tensor:
        weights = tf.ones_like(ages) if hours == np.inf else 2 ** (-ages / hours)
        visits = tf.gather(tf.reduce_sum(starts * weights, axis=1), own.cells.rows)
        return tf.sqrt(own.summed(weights) / (visits + 0.5))

    since, later_visits = -own.highest(-ages), tf.cumsum(starts, 1, exclusive=True, reverse=True)
    usual_gap = (own.highest(ages) - since) / tf.maximum(own.sums["count"] - 1, 1)
    of_cells = {
        **{f"share of visits {hours}h": share(hours) for hours in (*OWN_HALF_LIFE_HOURS, np.inf)},
        "hours since": tf.math.log1p(since),
        "clicks since": tf.math.log1p(-own.highest(-steps)),
        "visits since": tf.math.log1p(-own.highest(-later_visits)),
        "own gap": tf.math.log1p(usual_gap),
    }
    distinct = own.cells.valued(tf.ones_like(since)).row_sums()
    return own.at(rows, of_cells) | {
        "visits": tf.math.log1p(tf.reduce_sum(starts, axis=1, keepdims=True)),
        "own items": tf.math.log1p(distinct[:, None]),
    }


def _of_items(request: Request, rows: tf.Tensor) -> Features:
    """How often all users come back to an item, and how soon."""
    repeats = tf.unstack(state.gather(request.state, "repeats", rows), len(_HALF_LIVES), axis=2)
    clicks = state.gather(request.state, "decayed", rows, axis=2)[CLICKS]
    trends = {
        f"trend with repeats {hours}h": repeats[column] + clicks[HALF_LIFE_HOURS.index(hours)]
        for column, hours in enumerate(_TREND_HOURS)
    }
    return {
        "repeat rate": tf.math.log((repeats[_ALL] + 0.5) / (clicks[-1] + 2)),
        "usual gap": tf.math.divide_no_nan(repeats[_GAPS], repeats[_ALL]),
        **{name: tf.math.log1p(counts / 0.2) for name, counts in trends.items()},
    }


def _decay(seconds: np.ndarray) -> np.ndarray:
    """[n, columns]: what is left of a repeat after so long."""
    return np.exp2(-np.minimum(seconds, 1e12)[:, None] / _HALF_LIVES)
