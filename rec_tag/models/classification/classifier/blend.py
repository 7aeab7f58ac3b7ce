"""A weighted sum of members' scores, fitted so that its softmax is calibrated.

There is one weight a member and one bias a class. A full logistic regression has a weight for
every member and pair of classes, and with many classes it falls below its own members.
"""

import numpy as np

from rec_tag.contracts import Arrays
from rec_tag.progress import logger


def fit_blend(names: list[str], scores: np.ndarray, classes: np.ndarray) -> Arrays:
    """`weights` [members] and `bias` [C], from out-of-fold `scores` [members, N, C].

    A member that beats the blend by more than the standard error of their difference stands alone.
    """
    weights, bias = _fit(scores, classes)
    blend_right = (np.tensordot(weights, scores, 1) + bias).argmax(1) == classes
    right = scores.argmax(2) == classes
    accuracies = (f"{name} {each:.3f}" for name, each in zip(names, right.mean(1), strict=True))
    logger.info(f"Out-of-fold accuracy: {', '.join(accuracies)}; blended {blend_right.mean():.3f}.")

    best = right.sum(1).argmax()
    lead = right[best].astype(int) - blend_right
    if lead.sum() > np.sqrt(np.abs(lead).sum()):
        logger.info(f"The blend is worse than {names[best]} alone, so only that is kept.")
        weights, bias = np.zeros_like(weights), np.zeros_like(bias)
        # However wild its mistakes, its choices have to show.
        weights[best] = max(_fit(scores[[best]], classes, biased=False)[0][0], 1e-3)
    return {"weights": weights, "bias": bias}


def _fit(
    scores: np.ndarray, classes: np.ndarray, biased: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    members, rows, size = scores.shape
    scores = scores - scores.mean(2, keepdims=True)
    scales = scores.std((1, 2)) + 1e-6
    scores = scores / scales[:, None, None]
    # As in Platt scaling: rows that are all right still leave some doubt.
    targets = np.full((rows, size), 1 / (rows + 2) / size)
    targets[np.arange(rows), classes] += 1 - 1 / (rows + 2)
    # Where the rows say little, the members count alike and no class is favoured.
    prior = np.append(np.full(members, 1 / members), np.zeros(size))

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        logits = log_softmax(np.tensordot(values[:members], scores, 1) + values[members:], axis=1)
        errors, moved = np.exp(logits) - targets, values - prior
        gradient = np.append(np.tensordot(scores, errors, 2), errors.sum(0))
        return moved @ moved / 2 - (targets * logits).sum(), moved + gradient

    bounds = [(0, None)] * members + [(None, None) if biased else (0, 0)] * size
    values = minimize(loss, prior, jac=True, bounds=bounds, method="L-BFGS-B").x
    return values[:members] / scales, values[members:]
