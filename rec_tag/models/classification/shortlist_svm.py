"""One SVM a class against the rest, for thousands of classes.

Each class learns from its own rows and a shortlist of others, and only on the terms of its own
rows. So time and memory grow with the data, not with the number of rows times that of classes.
"""

from __future__ import annotations

import numpy as np
import scipy

from rec_tag import ops
from rec_tag.models.classification.class_sums import centroids, class_matrix
from rec_tag.models.parts.linear_map import LinearMap
from rec_tag.models.parts.svm import liblinear

# A class's negatives: the rows nearest to it, those that have it among their nearest classes, and
# random ones.
ROWS_PER_CLASS, CLASSES_PER_ROW, RANDOM_CLASSES_PER_ROW = 150, 20, 10
# The searches for those follow only the highest entries of each term and centroid.
_CLASSES_PER_TERM, _ROWS_PER_TERM, _TERMS_PER_CLASS = 50, 1000, 30
# An empty row stands for all the rows that share no term with the class. It holds the bias down.
_EMPTY_ROW_WEIGHT = 10
ENTRIES_PER_SOLVE = 2_000_000


def fit_on_shortlists(
    matrix: scipy.sparse.csr_array, classes: np.ndarray, weights: np.ndarray, cost: float, seed: int
) -> LinearMap:
    """Sparse weights, with no more entries than `matrix` has."""
    size = len(weights)
    terms = centroids(matrix, classes, size)
    shortlists = _shortlists(matrix, classes, terms, np.random.default_rng(seed))
    matrix = scipy.sparse.vstack([matrix, scipy.sparse.csr_array((1, matrix.shape[1]))], "csr")
    shortlists = scipy.sparse.hstack(
        [shortlists, scipy.sparse.csr_array(np.ones((size, 1)))], "csr"
    )
    classes = np.append(classes, -1)

    # With their features side by side, a block of classes is one call of liblinear.
    entries = (shortlists.sign() @ (np.diff(matrix.indptr) + 1)).cumsum()
    blocks = np.split(np.arange(size), np.flatnonzero(np.diff(entries // ENTRIES_PER_SOLVE)) + 1)
    values, bias = [], np.empty(size)
    for block in blocks:
        members, rows = shortlists[block].tocoo().coords
        features = _side_by_side(matrix[rows], members, terms[block])
        right = classes[rows] == block[members]
        solution = np.zeros(features.shape[1])
        if right.any():
            row_weights = np.where(right, weights[block[members]], 1)
            row_weights[classes[rows] < 0] = _EMPTY_ROW_WEIGHT
            settings = {"C": cost, "random_state": seed, "fit_intercept": False}
            solution = liblinear(features, right, row_weights, **settings).coef_[0]
        values.append(solution[: -len(block)].astype(np.float32))
        bias[block] = solution[-len(block) :]
    terms.data = np.concatenate(values)
    return LinearMap(scipy.sparse.csr_array(terms.T), bias)


def _shortlists(
    matrix: scipy.sparse.csr_array,
    classes: np.ndarray,
    means: scipy.sparse.csr_array,
    rng: np.random.Generator,
) -> scipy.sparse.csr_array:
    """[C, N], with an entry for each row that a class learns from."""
    ones = np.ones(means.shape[0])
    by_row = ops.best_of_product(
        matrix, ops.best_of_rows(means.T, _CLASSES_PER_TERM), CLASSES_PER_ROW
    )
    for chosen in [classes, *rng.integers(len(ones), size=(RANDOM_CLASSES_PER_ROW, len(classes)))]:
        by_row = by_row + class_matrix(chosen, ones)
    index = ops.best_of_rows(matrix.T, _ROWS_PER_TERM)
    by_class = ops.best_of_product(ops.best_of_rows(means, _TERMS_PER_CLASS), index, ROWS_PER_CLASS)
    return scipy.sparse.csr_array(by_class + by_row.T)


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
