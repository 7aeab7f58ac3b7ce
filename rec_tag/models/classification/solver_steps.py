"""The steps that several solvers share."""

from __future__ import annotations

import warnings

import numpy as np
import scipy

from rec_tag.lazy import sklearn
from rec_tag.models.classification.linear_map import Matrix


def liblinear(
    matrix: Matrix, targets: np.ndarray, row_weights: np.ndarray | None = None, **settings: object
) -> sklearn.svm.LinearSVC:
    """A fitted linear SVM, without scikit-learn's warnings."""
    with warnings.catch_warnings():
        # Validation shows what an unconverged solution is worth, and few rows a class are normal.
        warnings.simplefilter("ignore", sklearn.exceptions.ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        return sklearn.svm.LinearSVC(dual=True, tol=0.03, **settings).fit(
            matrix, targets, row_weights
        )


def class_matrix(classes: np.ndarray, weights: np.ndarray) -> scipy.sparse.csr_array:
    """[N, C], with each row's class's weight in that class's column."""
    parts = classes.astype(np.int32), np.arange(len(classes) + 1, dtype=np.int32)
    values = weights[classes].astype(np.float64)
    return scipy.sparse.csr_array((values, *parts), (len(classes), len(weights)))


def centroids(matrix: Matrix, classes: np.ndarray, size: int) -> scipy.sparse.csr_array:
    """[size, F]: the mean of each class's rows, scaled to length 1."""
    sums = scipy.sparse.csr_array(class_matrix(classes, np.ones(size)).T @ matrix)
    return sklearn.preprocessing.normalize(sums).sorted_indices()
