"""The linear support vector machine of every model that has one."""

from __future__ import annotations

import warnings

import numpy as np

from rec_tag.lazy import sklearn
from rec_tag.models.parts.linear_map import Matrix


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
