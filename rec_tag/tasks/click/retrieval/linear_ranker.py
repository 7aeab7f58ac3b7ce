"""A model's own score, plus a linear term for an item's age and popularity."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import scipy

from rec_tag.contracts import Arrays, Context
from rec_tag.lazy import tf
from rec_tag.tasks.click.retrieval.dataset import RankingData
from rec_tag.tasks.click.retrieval.fallback import Ranker, WithFallback, choose_fallback
from rec_tag.tasks.click.retrieval.features import FEATURES

REQUESTS = 1500
# Where the fit starts, and stays if there are few requests.
PRIOR = {
    "model score": 1.0,
    "newer items": -0.2,
    "age": 0.0,
    "trend 0.25h": 0.0,
    "trend 1h": 0.0,
    "trend 6h": 0.2,
    "trend 168h": 0.2,
    "clicks infh": 0.0,
}
LEAST_MODEL_WEIGHT = 0.02
# The ranker is compared with newest first on the very requests that it was fitted on, and a small
# gain in those days is often a loss in the next. So on stale counts it must be this much better.
MARGIN = 0.25


def fit_linear_ranker(context: Context, data: RankingData) -> Ranker:
    """Fitted on the validation requests. The weight of the model's own score is 1."""
    columns = [FEATURES.index(name) for name in PRIOR]

    def fit() -> Arrays:
        requests = data.validation_requests(REQUESTS)
        valid = data.describe(context, requests, len(requests))
        features = valid.features[..., columns]
        weights = fit_softmax(
            features[valid.present],
            valid.hits[valid.present],
            valid.present.sum(axis=1),
            prior=np.array([*PRIOR.values()]),
            bounds=[(LEAST_MODEL_WEIGHT, None)] + [(None, None)] * (len(PRIOR) - 1),
        )
        weights = weights / weights[0]
        return {
            "weights": np.bincount(columns, weights, len(FEATURES)).astype(np.float32),
            "fallback": np.array(choose_fallback(valid, features @ weights, MARGIN)),
        }

    fitted = context.checkpointed("age and popularity", fit)
    return WithFallback(
        lambda features: tf.reduce_sum(features * fitted["weights"], axis=-1),
        *map(float, fitted["fallback"]),
    )


def fit_softmax(
    features: np.ndarray,
    clicked: np.ndarray,
    lengths: np.ndarray,
    prior: np.ndarray,
    deviations: np.ndarray | float = 0.3,
    bounds: Sequence[tuple[float | None, float | None]] | None = None,
    offsets: np.ndarray | float = 0.0,
) -> np.ndarray:
    """The weights under which the clicks are likeliest: a conditional logit with a normal prior.

    `features` [N, F] and `clicked` [N] hold lists of `lengths` candidates, end to end. Each list
    has a click. `offsets` [N] are added to the scores.
    """
    if not len(lengths):
        return prior
    features, starts = features.astype(np.float64), np.cumsum(lengths) - lengths
    targets = clicked / np.repeat(np.add.reduceat(clicked, starts, dtype=float), lengths)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = features @ weights + offsets
        scores -= np.repeat(np.maximum.reduceat(scores, starts), lengths)
        scores -= np.repeat(np.log(np.add.reduceat(np.exp(scores), starts)), lengths)
        moved = (weights - prior) / deviations
        gradient = (np.exp(scores) - targets) @ features + moved / deviations
        return moved @ moved / 2 - targets @ scores, gradient

    return scipy.optimize.minimize(loss, prior, jac=True, bounds=bounds, method="L-BFGS-B").x
