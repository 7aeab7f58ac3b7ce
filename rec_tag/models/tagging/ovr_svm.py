"""One-versus-rest linear support vector machines."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import scipy

from rec_tag import text
from rec_tag.contracts import Arrays, Context, Split
from rec_tag.lazy import tf
from rec_tag.models.documents.bags import BagOptions
from rec_tag.models.parts.linear_map import LinearLayer, LinearMap
from rec_tag.models.parts.svm import liblinear
from rec_tag.options import option
from rec_tag.progress import track
from rec_tag.registry import register
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.tagging.recipe import Ranking, TaggingRecipe, TagScorer, top_tags

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csr_array


TAGS_PER_CHECKPOINT = 64


@register("ovr_svm", task="tagging")
class OvrSvm(BagOptions, TaggingRecipe):
    """One linear SVM per tag on tf-idf of word n-grams: the baseline to beat.

    References:
        Joachims (1998), Text Categorization with Support Vector Machines: Learning with Many
        Relevant Features. ECML.
    """

    cost: float = option(
        1.0, "the SVMs' C: higher fits the training data more closely", search=(0.1, 10.0), gt=0
    )
    prune: float = option(0.01, "drop weights that are smaller than this", ge=0)

    def fit(self, context: Context, split: Split[Corpus]) -> SvmScorer:
        bag, matrix = self.fit_bag(split.train)
        matrix, labels = matrix.astype(np.float64), split.train.labels.tocsc()
        seed = int(context.rng("solver").integers(2**31))
        parts = []
        for first in track(range(0, labels.shape[1], TAGS_PER_CHECKPOINT), "Fitting SVMs"):
            some = labels[:, first : first + TAGS_PER_CHECKPOINT]
            arrays = context.checkpointed(
                f"tags from {first}", partial(self.solve, matrix, some, seed)
            )
            parts.append(LinearMap.from_arrays(arrays, "terms"))
        weights = scipy.sparse.hstack([part.weights for part in parts])
        return SvmScorer(bag, LinearLayer(LinearMap(weights, np.hstack([p.bias for p in parts]))))

    def solve(self, matrix: csr_array, labels: csc_array, seed: int) -> Arrays:
        """The arrays of a LinearMap from terms to these tags."""
        rows, biases = [], []
        for tag in range(labels.shape[1]):
            has_tag = labels[:, [tag]].toarray().ravel() > 0
            if has_tag.any() and not has_tag.all():
                svm = liblinear(matrix, has_tag, C=self.cost, random_state=seed)
                weights, bias = svm.coef_, svm.intercept_[0]
            else:  # Well past the margin, on the only side there is.
                weights, bias = np.zeros((1, matrix.shape[1])), 3 if has_tag.any() else -3
            rows.append(
                scipy.sparse.csr_array(weights * (abs(weights) >= self.prune), dtype=np.float32)
            )
            biases.append(bias)
        by_term = scipy.sparse.vstack(rows).T.tocsr()
        return LinearMap(by_term, np.array(biases, np.float32)).to_arrays("terms")


class SvmScorer(TagScorer):
    """A score is the sigmoid of the margin, so 0.5 is the SVM's own boundary."""

    def __init__(self, bag: text.BagOfTerms, linear: LinearLayer) -> None:
        self.bag, self.linear = bag, linear

    def rank(self, texts: tf.Tensor, k: int) -> Ranking:
        return top_tags(self.linear(self.bag(texts)), k)
