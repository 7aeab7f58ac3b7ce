"""Logistic and softmax regression with offsets, priors and bounds, which scikit-learn's lack."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import scipy

type Features = np.ndarray | scipy.sparse.sparray | scipy.sparse.linalg.LinearOperator
type Bounds = Sequence[tuple[float | None, float | None]]
type Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]  # Logits to a loss and its gradient.


def fit_logits(
    features: Features,
    loss: Loss,
    *,
    penalty: np.ndarray | float = 1.0,
    prior: np.ndarray | float = 0.0,
    offsets: np.ndarray | float = 0.0,
    bounds: Bounds | None = None,
    preconditioner: Features | None = None,
    steps: int | None = None,
) -> np.ndarray:
    """The weights [F] that minimise `loss(features @ weights + offsets)` and an L2 penalty.

    Args:
        features: [N, F], float32 or float64. The products keep that precision.
        loss: From `logistic_loss` or `softmax_loss`.
        penalty: For each weight, 1 / variance of its normal prior.
        prior: Each weight's mean under that prior, where the search starts.
        offsets: [N], added to the logits.
        bounds: The lowest and highest value of each weight. Not with a preconditioner.
        preconditioner: [F, F]. L-BFGS searches `x` in `prior + preconditioner @ x`, which takes
            fewer steps if the features are collinear or differ in scale.
        steps: Stop after so many, converged or not.
    """
    prior = np.zeros(features.shape[1]) + prior
    if not all(features.shape):
        return prior
    start = prior if preconditioner is None else np.zeros_like(prior)

    def weights_at(point: np.ndarray) -> np.ndarray:
        if preconditioner is None:
            return point
        return prior + preconditioner @ point.astype(features.dtype)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = weights_at(point)
        value, errors = loss(features @ weights.astype(features.dtype) + offsets)
        pull = penalty * (weights - prior)
        gradient = features.T @ errors.astype(features.dtype, copy=False) + pull
        if preconditioner is not None:
            gradient = preconditioner.T @ gradient
        return value + np.sum(pull * (weights - prior)) / 2, gradient

    options = {"maxiter": steps, "maxcor": max(steps // 2, 1)} if steps else {}
    best = scipy.optimize.minimize(
        objective, start, jac=True, bounds=bounds, method="L-BFGS-B", options=options
    )
    return weights_at(best.x)


def logistic_loss(truth: np.ndarray, weights: np.ndarray | float = 1.0) -> Loss:
    """The log loss of a sigmoid, for booleans `truth` [N] that count `weights` times."""

    def loss(logits: np.ndarray) -> tuple[float, np.ndarray]:
        likelihoods = weights * scipy.special.log_expit(np.where(truth, logits, -logits))
        return -likelihoods.sum(dtype=float), weights * (scipy.special.expit(logits) - truth)

    return loss


def softmax_loss(targets: np.ndarray, lengths: np.ndarray) -> Loss:
    """The log loss of a softmax over each list of candidates: a conditional logit.

    `targets` [N] hold lists of `lengths` candidates, end to end, and no list is empty. The sum of
    a list's targets is how much it counts.
    """
    starts = np.cumsum(lengths) - lengths

    def by_list(operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        return np.repeat(operation.reduceat(values, starts), lengths)

    counted = by_list(np.add, targets)

    def loss(logits: np.ndarray) -> tuple[float, np.ndarray]:
        logits = logits - by_list(np.maximum, logits)
        powers = np.exp(logits)
        totals = by_list(np.add, powers)
        likelihoods = targets * (logits - np.log(totals))
        return -likelihoods.sum(dtype=float), counted * powers / totals - targets

    return loss
