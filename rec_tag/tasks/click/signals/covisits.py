"""What other users clicked near the items that this user did."""

from __future__ import annotations

from types import MappingProxyType

from rec_tag import ops
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue.counts import CLICKS
from rec_tag.tasks.click.catalogue.state import State
from rec_tag.tasks.click.signals.base import Evidence, Features, Request, Signal
from rec_tag.tasks.click.signals.history import (
    by_view,
    log_scores,
    one_view,
    product,
    weighted_clicks,
)

SEEDS = 15  # A second step starts from so many of the best items of the first.


class Covisits(Signal):
    """Proposes the co-visits of the latest clicks, and the co-visits of those."""

    name = "co-visits"
    prior = MappingProxyType({"covisits recent": 0.4})
    impression_prior = MappingProxyType({"covisits recent": 0.1})

    def evidence(self, request: Request) -> Evidence:
        clicks = weighted_clicks(request.clicks)
        covisits = covisit_cosines(request.state, clicks)
        second = covisits_of_best(request.state, one_view(covisits))

        def features(rows: tf.Tensor) -> Features:
            successors = covisit_cosines(request.state, clicks, "successors")
            return {
                **by_view("covisits", log_scores(covisits, rows)),
                **by_view("successors", log_scores(successors, rows)),
                "covisits of covisits": log_scores(second, rows),
            }

        return Evidence(features, per_user=[one_view(covisits), second])


def covisit_cosines(
    variables: State, scores: ops.CooBatch, matrix: str = "covisits"
) -> ops.CooBatch:
    """As `product`, but over the root of both items' clicks, or popular items would lead."""
    clicks = tf.convert_to_tensor(variables["decayed"])[CLICKS, -1]

    def damped(cells: ops.CooBatch) -> ops.CooBatch:
        factors = tf.math.rsqrt(1 + tf.gather(clicks, cells.columns))
        return cells.valued(cells.values * factors[:, None])

    return damped(product(variables, matrix, damped(scores)))


def covisits_of_best(variables: State, scores: ops.CooBatch) -> ops.CooBatch:
    """The co-visits of each user's best items. Both have one value a cell."""
    seeds = ops.CooBatch.listed(*scores.best(SEEDS))
    return one_view(covisit_cosines(variables, seeds.valued(seeds.values[:, None])), 0)
