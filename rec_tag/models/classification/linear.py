"""The base of the linear classifiers on a bag of n-grams."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from rec_tag import text
from rec_tag.contracts import Arrays, Context, Split
from rec_tag.lazy import tf
from rec_tag.models.classification.blend import fit_blend, out_of_fold_scores
from rec_tag.models.classification.solvers import Solver, affordable_terms
from rec_tag.models.documents.bags import BagOptions
from rec_tag.models.parts.linear_map import ABSENT_LOGIT, LinearLayer, LinearMap, Matrix
from rec_tag.tasks.classification.recipe import ClassificationRecipe, ClassScorer
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.folds import held_out_folds, tested_rows

INTERCEPT_FOLDS, INTERCEPT_ROWS = 5, 6000


@dataclass(frozen=True, kw_only=True)
class LinearClassifier(BagOptions, ClassificationRecipe):
    weighs_classes = True

    @abstractmethod
    def solver(self, seed: int) -> Solver: ...

    def fit(self, context: Context, split: Split[Corpus]) -> LinearScorer:
        train = split.train
        terms = affordable_terms(len(train.names), self.max_terms)
        bag, matrix = replace(self, max_terms=terms).fit_bag(train)
        arrays = context.checkpointed("weights", lambda: self._solve(context, matrix, train))
        layer = LinearLayer(LinearMap.from_arrays(arrays, "terms"))
        return LinearScorer(bag, layer, needs_shared_terms=not self.keep_single_terms)

    def _solve(self, context: Context, matrix: Matrix, train: Corpus) -> Arrays:
        solve = self.solver(int(context.rng("solver").integers(2**31)))
        weights = self.class_weights(train)
        if np.count_nonzero(train.counts) > 1:
            fitted = solve(matrix, train.classes, weights)
        else:
            fitted = LinearMap(np.zeros((matrix.shape[1], len(weights))), np.zeros(len(weights)))

        # On sparse text a model separates its training rows whatever their weights, and still
        # favours the large classes on new texts. Out-of-fold scores show by how much.
        rng = context.rng("folds")
        if self.class_weight and (
            folds := held_out_folds(train, INTERCEPT_FOLDS, rng, INTERCEPT_ROWS)
        ):
            scores = out_of_fold_scores(solve, matrix, train.classes, weights, folds)
            [scale], bias = fit_blend(scores[None], train.classes[tested_rows(folds)], weights)
            if scale > 0:
                fitted = replace(fitted, bias=fitted.bias + bias / scale)
        bias = np.where(train.counts > 0, fitted.bias, ABSENT_LOGIT)
        return replace(fitted, bias=bias).to_arrays("terms")


@dataclass
class LinearScorer(ClassScorer):
    bag: text.BagOfTerms
    linear: LinearLayer
    needs_shared_terms: bool

    def probabilities(self, texts: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(self.linear(self.bag.unordered(texts)))
