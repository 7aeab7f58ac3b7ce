"""The base of the linear classifiers that a library fits on a bag of n-grams."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from rec_tag import ops, text
from rec_tag.contracts import Arrays, Context, Split
from rec_tag.lazy import tf
from rec_tag.models.documents.bags import BagOptions
from rec_tag.tasks.classification.recipe import ClassificationRecipe, ClassScorer
from rec_tag.tasks.documents.corpus import Corpus

if TYPE_CHECKING:
    from scipy.sparse import csr_array


ABSENT_LOGIT = -1e4  # The logit of a class with no training row.
MAX_WEIGHTS = 100_000_000  # Of terms times classes: with very many classes, fewer terms are kept.


@dataclass(frozen=True, kw_only=True)
class LinearClassifier(BagOptions, ClassificationRecipe):
    @abstractmethod
    def solve(
        self, matrix: csr_array, classes: np.ndarray, seed: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Weights [C, terms] and bias [C] for the two or more classes that occur, in order."""

    def fit(self, context: Context, split: Split[Corpus]) -> LinearScorer:
        terms = min(self.max_terms, MAX_WEIGHTS // len(split.train.names))
        bag, matrix = replace(self, max_terms=terms).fit_bag(split.train)
        seed = int(context.rng("solver").integers(2**31))
        fitted = context.checkpointed("weights", lambda: self.weights(matrix, split.train, seed))
        return LinearScorer(bag, ops.SparseLinear(fitted["weights"], fitted["bias"]))

    def weights(self, matrix: csr_array, train: Corpus, seed: int) -> Arrays:
        """`weights` [terms, classes] and `bias`, for all of `train.names`."""
        present = np.flatnonzero(train.counts)
        weights = np.zeros((matrix.shape[1], len(train.names)), np.float32)
        bias = np.where(train.counts > 0, 0, ABSENT_LOGIT).astype(np.float32)
        if len(present) > 1:
            weights.T[present], bias[present] = self.solve(matrix, train.classes, seed)
        return {"weights": weights, "bias": bias}


class LinearScorer(ClassScorer):
    def __init__(self, bag: text.BagOfTerms, linear: ops.SparseLinear) -> None:
        self.bag, self.linear = bag, linear

    def probabilities(self, texts: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(self.linear(self.bag(texts)))
