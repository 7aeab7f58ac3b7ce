"""Linear classifiers, fitted to a LinearMap.

Each takes features [N, F], classes [N] with two or more values, and a weight for each of the C
classes. The scores of a class that has no row mean nothing.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy

from rec_tag.models.classification.class_sums import centroids, class_matrix
from rec_tag.models.classification.shortlist_svm import fit_on_shortlists
from rec_tag.models.parts.linear_map import LinearMap, Matrix
from rec_tag.models.parts.ridge import fit_ridge
from rec_tag.models.parts.svm import liblinear

type Solver = Callable[[Matrix, np.ndarray, np.ndarray], LinearMap]

MAX_DENSE_CLASSES = 500  # With more, weights are sparse, and an SVM learns from a shortlist.
MAX_DENSE_WEIGHTS = 100_000_000  # Of terms times classes.


def affordable_terms(classes: int, wanted: int) -> int:
    """How many terms to keep, so that dense weights fit in memory."""
    return wanted if classes > MAX_DENSE_CLASSES else min(wanted, MAX_DENSE_WEIGHTS // classes)


def svm(
    matrix: Matrix, classes: np.ndarray, weights: np.ndarray, cost: float = 1.0, seed: int = 0
) -> LinearMap:
    """One linear SVM a class against the rest, or a single one for two classes."""
    if len(weights) > MAX_DENSE_CLASSES:
        return fit_on_shortlists(matrix, classes, weights, cost, seed)
    class_weight = {label: weights[label] for label in np.unique(classes)}
    model = liblinear(matrix, classes, C=cost, random_state=seed, class_weight=class_weight)
    return _by_class(model.coef_, model.intercept_, classes, len(weights))


def naive_bayes(
    matrix: Matrix,
    classes: np.ndarray,
    weights: np.ndarray,
    smoothing: float = 0.05,
    bernoulli: bool = False,
) -> LinearMap:
    """As scikit-learn's, which keeps a dense table: here a term that a class lacks has no entry."""
    membership = class_matrix(classes, weights)
    totals = scipy.sparse.csr_array(matrix.T @ membership)  # [F, C]
    sizes, terms = membership.sum(0), matrix.shape[1]
    bias, gains = np.log(np.maximum(sizes, 1e-9)), totals.copy()
    gains.data = np.log1p(totals.data / smoothing)
    if bernoulli:
        losses = totals.copy()  # In the log-probability of the term's absence.
        losses.data = np.log1p(-totals.data / (sizes[totals.indices] + smoothing))
        gains, base = gains - losses, -np.log(sizes + smoothing)
        bias += terms * np.log((sizes + smoothing) / (sizes + 2 * smoothing)) + losses.sum(0)
    else:
        base = -np.log(totals.sum(0) + smoothing * terms)
    # What all classes share changes no probability, but would cost float32 its precision.
    present = sizes > 0
    bias, base = (np.where(present, part - part[present].mean(), 0) for part in (bias, base))
    if len(weights) > MAX_DENSE_CLASSES:
        return LinearMap(gains.astype(np.float32), bias, base)
    dense = gains.astype(np.float32).toarray() + base.astype(np.float32)
    dense -= dense.sum(1, keepdims=True) / np.float32(present.sum()) * present
    return LinearMap(dense, bias)


def ratio_svm(
    matrix: scipy.sparse.csr_array, classes: np.ndarray, weights: np.ndarray
) -> LinearMap:
    """An SVM per class on features scaled by naive Bayes's log ratios (Wang and Manning 2012)."""
    matrix, present = matrix.astype(np.float64), np.unique(classes)
    marks, rows, biases = matrix.sign(), [], []
    totals = marks.sum(0)
    for label in present if len(present) > 2 else present[1:]:
        inside = (classes == label) @ marks
        shares = [(counts + 0.5) / (counts + 0.5).sum() for counts in (inside, totals - inside)]
        ratios, scaled = np.log(shares[0] / shares[1]), matrix.copy()
        scaled.data *= ratios[scaled.indices]
        model = liblinear(scaled, classes == label, weights[classes], random_state=0)
        rows.append((model.coef_[0] * ratios).astype(np.float32))
        biases.append(model.intercept_[0])
    return _by_class(np.array(rows), np.array(biases), classes, len(weights))


def nearest_centroid(matrix: Matrix, classes: np.ndarray, weights: np.ndarray) -> LinearMap:
    """The cosine to the mean of each class's rows. All classes count alike, whatever `weights`."""
    by_term = scipy.sparse.csr_array(centroids(matrix, classes, len(weights)).T, dtype=np.float32)
    dense = len(weights) <= MAX_DENSE_CLASSES
    return LinearMap(by_term.toarray() if dense else by_term, np.zeros(len(weights)))


def ridge(
    features: np.ndarray, classes: np.ndarray, weights: np.ndarray, alpha: float = 1.0
) -> LinearMap:
    """Ridge regression to one-hot targets, which stay sparse."""
    return fit_ridge(
        features, class_matrix(classes, np.ones(len(weights))), alpha, weights[classes]
    )


def _by_class(rows: np.ndarray, bias: np.ndarray, classes: np.ndarray, size: int) -> LinearMap:
    """From a row of weights for each class that occurs. Two classes share one."""
    if len(rows) == 1:
        rows, bias = np.vstack([-rows, rows]), np.append(-bias, bias)
    fitted = LinearMap(np.zeros((rows.shape[1], size), np.float32), np.zeros(size))
    present = np.unique(classes)
    fitted.weights.T[present], fitted.bias[present] = rows, bias
    return fitted
