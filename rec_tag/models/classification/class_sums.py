"""Sums over the rows of each class, as sparse products."""

from __future__ import annotations

import numpy as np
import scipy

from rec_tag.lazy import sklearn
from rec_tag.models.parts.linear_map import Matrix


def class_matrix(classes: np.ndarray, weights: np.ndarray) -> scipy.sparse.csr_array:
    """[N, C], with each row's class's weight in that class's column."""
    parts = classes.astype(np.int32), np.arange(len(classes) + 1, dtype=np.int32)
    values = weights[classes].astype(np.float64)
    return scipy.sparse.csr_array((values, *parts), (len(classes), len(weights)))


def centroids(matrix: Matrix, classes: np.ndarray, size: int) -> scipy.sparse.csr_array:
    """[size, F]: the mean of each class's rows, scaled to length 1."""
    sums = scipy.sparse.csr_array(class_matrix(classes, np.ones(size)).T @ matrix)
    return sklearn.preprocessing.normalize(sums).sorted_indices()
