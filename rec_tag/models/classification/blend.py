"""A weighted sum of linear models' scores, fitted so that its softmax is calibrated.

There is one weight a member and one bias a class. A full logistic regression has a weight for
every member and pair of classes, and with many classes it falls below its own members.
"""

from typing import NamedTuple

import numpy as np
import scipy

from rec_tag.models.classification.solvers import Solver
from rec_tag.models.parts.linear_map import Matrix
from rec_tag.ops.logistic import fit_logits, softmax_loss
from rec_tag.tasks.documents.folds import Fold

MIN_ROWS_PER_BIAS = 5  # With fewer, a class's bias would only say whether it was among the rows.
_MIN_DEVIATION = 1e-4  # A member whose scores vary less says nothing.


class Blend(NamedTuple):
    weights: np.ndarray  # [members]
    bias: np.ndarray  # [C]

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """[members, N, C] to [N, C]."""
        return np.tensordot(self.weights.astype(np.float32), scores, 1) + np.float32(self.bias)


def out_of_fold_scores(
    solve: Solver, matrix: Matrix, classes: np.ndarray, weights: np.ndarray, folds: list[Fold]
) -> np.ndarray:
    """[test rows, C]. A class that a fold has not learned gets each row's lowest score."""
    parts = []
    for train, test in folds:
        scores = solve(matrix[train], classes[train], weights).scores(matrix[test])
        learned = np.bincount(classes[train], minlength=len(weights)) > 0
        parts.append(np.where(learned, scores, scores[:, learned].min(1, keepdims=True)))
    return np.vstack(parts)


def needed_members(
    optional: list[np.ndarray], scores: np.ndarray, classes: np.ndarray, class_weights: np.ndarray
) -> np.ndarray:
    """[members] mask, without each `optional` mask whose gain is within two standard errors."""

    def losses(kept: np.ndarray) -> np.ndarray:
        logits = fit_blend(scores[kept], classes, class_weights).logits(scores[kept])
        errors = scipy.special.softmax(logits, axis=1)
        errors[np.arange(len(classes)), classes] -= 1
        return (errors**2).sum(1) * class_weights[classes]

    kept = np.ones(len(scores), bool)
    with_all = losses(kept)
    for mask in optional:
        lost = losses(kept & ~mask) - with_all
        if lost.sum() <= 2 * np.linalg.norm(lost - lost.mean()):
            kept &= ~mask
    return kept


def fit_blend(
    scores: np.ndarray, classes: np.ndarray, class_weights: np.ndarray, biased: bool = True
) -> Blend:
    """Minimise the log loss of out-of-fold `scores` [members, N, C], with weights of 0 or more."""
    members, rows, size = scores.shape
    scores = scores - scores.mean(2, keepdims=True)
    useful = scores.std(1).max(1) > _MIN_DEVIATION
    scales = np.where(useful, scores.std((1, 2)), np.inf)
    scores /= scales[:, None, None]
    # As in Platt scaling: rows that are all right still give no certainty.
    targets = np.full((rows, size), 1 / (rows + 2) / size, np.float32)
    targets[np.arange(rows), classes] += 1 - 1 / (rows + 2)
    targets *= class_weights[classes, None]
    biased = biased and rows >= MIN_ROWS_PER_BIAS * len(np.unique(classes))
    values = fit_logits(
        _design(scores),
        softmax_loss(targets.ravel(), np.full(rows, size)),
        # Where the rows say little, the members count alike and no class is favoured. A class's
        # weight doesn't make its rows say more, so it holds its bias back as well.
        prior=np.append(np.full(members, 1 / members), np.zeros(size)),
        penalty=np.append(np.ones(members), np.maximum(class_weights, 1)),
        bounds=[(0, None)] * members + [(None, None) if biased else (0, 0)] * size,
    )
    return Blend(values[:members] / scales, values[members:])


def _design(scores: np.ndarray) -> scipy.sparse.linalg.LinearOperator:
    """[N × C, members + C]: each member's score and a one-hot class, which is never built."""
    members, rows, size = scores.shape

    def logits(values: np.ndarray) -> np.ndarray:
        return Blend(values[:members], values[members:]).logits(scores).ravel()

    def gradient(errors: np.ndarray) -> np.ndarray:
        errors = errors.reshape(rows, size)
        return np.append(np.tensordot(scores, errors, 2), errors.sum(0))

    shape = rows * size, members + size
    return scipy.sparse.linalg.LinearOperator(shape, logits, gradient, dtype=np.float32)
