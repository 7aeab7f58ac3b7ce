"""Linear classifiers, fitted to a LinearMap.

Each takes features [N, F], classes [N] with two or more values, and a weight for each of the C
classes. The scores of a class that has no row mean nothing.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import scipy

from rec_tag import ops
from rec_tag.lazy import sklearn
from rec_tag.models.classification.linear_map import LinearMap, Matrix

Solver: TypeAlias = Callable[[Matrix, np.ndarray, np.ndarray], LinearMap]

MAX_DENSE_CLASSES = 500  # With more, weights are sparse, and an SVM learns from a shortlist.
MAX_DENSE_WEIGHTS = 100_000_000  # Of terms times classes.

_HARD_NEGATIVES, _RANDOM_NEGATIVES = 15, 5  # For so many classes is each row a negative.
_CLASSES_PER_TERM = 50  # So many of a term's classes count in the search for hard negatives.
_ENTRIES_PER_SOLVE = 2_000_000


def affordable_terms(classes: int, wanted: int) -> int:
    """How many terms to keep, so that dense weights fit in memory."""
    return wanted if classes > MAX_DENSE_CLASSES else min(wanted, MAX_DENSE_WEIGHTS // classes)


def svm(
    matrix: Matrix, classes: np.ndarray, weights: np.ndarray, cost: float = 1.0, seed: int = 0
) -> LinearMap:
    """One linear SVM a class against the rest, or a single one for two classes."""
    if len(weights) > MAX_DENSE_CLASSES:
        return _shortlist_svm(matrix, classes, weights, cost, seed)
    class_weight = {label: weights[label] for label in np.unique(classes)}
    model = _liblinear(matrix, classes, C=cost, random_state=seed, class_weight=class_weight)
    return _by_class(model.coef_, model.intercept_, classes, len(weights))


def naive_bayes(
    matrix: Matrix,
    classes: np.ndarray,
    weights: np.ndarray,
    smoothing: float = 0.05,
    bernoulli: bool = False,
) -> LinearMap:
    """As scikit-learn's, which keeps a dense table: here a term that a class lacks has no entry."""
    membership = _membership(classes, weights)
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
        model = _liblinear(scaled, classes == label, weights[classes], random_state=0)
        rows.append((model.coef_[0] * ratios).astype(np.float32))
        biases.append(model.intercept_[0])
    return _by_class(np.array(rows), np.array(biases), classes, len(weights))


def ridge(
    features: np.ndarray, classes: np.ndarray, weights: np.ndarray, alpha: float = 1.0
) -> LinearMap:
    """Ridge regression to one-hot targets, which stay sparse."""
    roots = np.sqrt(weights)
    mean = weights[classes] @ features / weights[classes].sum()
    scaled = features - mean
    scaled *= roots[classes, None]
    gram = (scaled.T @ scaled).astype(np.float64) + alpha * np.eye(len(mean))
    targets = _membership(classes, roots).astype(np.float32).T @ scaled
    solution = scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram), targets.T)
    shares = np.bincount(classes, weights[classes], len(weights)) / weights[classes].sum()
    return LinearMap(solution.astype(np.float32), shares - mean @ solution)


def _shortlist_svm(
    matrix: scipy.sparse.csr_array, classes: np.ndarray, weights: np.ndarray, cost: float, seed: int
) -> LinearMap:
    """Each class learns from its own rows and a shortlist of others, on its own rows' terms.

    So time and memory grow with the data, not with the number of rows times that of classes.
    """
    size, membership = len(weights), _membership(classes, np.ones(len(weights)))
    centroids = sklearn.preprocessing.normalize(scipy.sparse.csr_array(membership.T @ matrix))
    centroids.sort_indices()
    index = ops.best_of_rows(centroids.T, _CLASSES_PER_TERM)
    shortlist = membership + ops.best_of_product(matrix, index, _HARD_NEGATIVES)
    for drawn in np.random.default_rng(seed).integers(size, size=(_RANDOM_NEGATIVES, len(classes))):
        shortlist += _membership(drawn, np.ones(size))
    rows_of = scipy.sparse.csr_array(shortlist.T)  # [C, N]

    # Several classes' problems share no feature, so side by side they are one call of liblinear.
    entries = (rows_of.sign() @ (np.diff(matrix.indptr) + 1)).cumsum()
    blocks = np.split(np.arange(size), np.flatnonzero(np.diff(entries // _ENTRIES_PER_SOLVE)) + 1)
    values, bias = [], np.empty(size)
    for block in blocks:
        members, rows = rows_of[block].tocoo().coords
        features = _side_by_side(matrix[rows], members, centroids[block])
        right = classes[rows] == block[members]
        solution = np.zeros(features.shape[1])
        if right.any():
            row_weights = np.where(right, weights[block[members]], 1)
            settings = {"C": cost, "random_state": seed, "fit_intercept": False}
            solution = _liblinear(features, right, row_weights, **settings).coef_[0]
        values.append(solution[: -len(block)].astype(np.float32))
        bias[block] = solution[-len(block) :]
    centroids.data = np.concatenate(values)
    return LinearMap(scipy.sparse.csr_array(centroids.T), bias)


def _side_by_side(
    rows: scipy.sparse.csr_array, members: np.ndarray, terms: scipy.sparse.csr_array
) -> scipy.sparse.csr_array:
    """A column for each entry of `terms` [members, F], and then one for each member's bias."""
    own, found = terms.tocoo(), rows.tocoo()
    keys = np.append(own.row.astype(np.int64) * terms.shape[1] + own.col, np.iinfo(np.int64).max)
    wanted = members[found.row].astype(np.int64) * terms.shape[1] + found.col
    columns = np.searchsorted(keys, wanted)
    kept = keys[columns] == wanted
    values = np.append(found.data[kept], np.ones(len(members)))
    places = (
        np.append(found.row[kept], np.arange(len(members))).astype(np.int32),
        np.append(columns[kept], terms.nnz + members).astype(np.int32),
    )
    return scipy.sparse.csr_array((values, places), (len(members), terms.nnz + terms.shape[0]))


def _liblinear(
    matrix: Matrix, targets: np.ndarray, row_weights: np.ndarray | None = None, **settings: object
) -> sklearn.svm.LinearSVC:
    with warnings.catch_warnings():
        # Validation shows what an unconverged solution is worth, and few rows a class are normal.
        warnings.simplefilter("ignore", sklearn.exceptions.ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        return sklearn.svm.LinearSVC(dual=True, tol=0.03, **settings).fit(
            matrix, targets, row_weights
        )


def _membership(classes: np.ndarray, weights: np.ndarray) -> scipy.sparse.csr_array:
    """[N, C], with each row's class's weight in that class's column."""
    parts = classes.astype(np.int32), np.arange(len(classes) + 1, dtype=np.int32)
    values = weights[classes].astype(np.float64)
    return scipy.sparse.csr_array((values, *parts), (len(classes), len(weights)))


def _by_class(rows: np.ndarray, bias: np.ndarray, classes: np.ndarray, size: int) -> LinearMap:
    """From a row of weights for each class that occurs. Two classes share one."""
    if len(rows) == 1:
        rows, bias = np.vstack([-rows, rows]), np.append(-bias, bias)
    fitted = LinearMap(np.zeros((rows.shape[1], size), np.float32), np.zeros(size))
    present = np.unique(classes)
    fitted.weights.T[present], fitted.bias[present] = rows, bias
    return fitted
