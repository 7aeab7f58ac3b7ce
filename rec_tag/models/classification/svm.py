"""A linear support vector machine."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from rec_tag.models.classification import solvers
from rec_tag.models.classification.linear import LinearClassifier
from rec_tag.options import option
from rec_tag.registry import register

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@register("svm", task="classification")
class Svm(LinearClassifier):
    """A linear SVM on tf-idf of word n-grams: the baseline to beat.

    Joachims (1998), Text Categorization with Support Vector Machines.
    """

    cost: float = option(1.0, "the SVM's C: higher fits the training data more closely", gt=0)

    def solve(
        self, matrix: csr_array, classes: np.ndarray, seed: int
    ) -> tuple[np.ndarray, np.ndarray]:
        return solvers.svm(matrix, classes, self.cost, seed)
