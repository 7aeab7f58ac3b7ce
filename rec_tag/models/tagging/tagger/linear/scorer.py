"""The terms that the linear tagger reads, and the trained model."""

from dataclasses import replace

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.contracts import Arrays, Context, Split
from rec_tag.models.tagging.tagger.index import TrainingIndex, bare_names
from rec_tag.models.tagging.tagger.linear.pairs import Pairs
from rec_tag.models.tagging.tagger.linear.solver import calibrate, solve
from rec_tag.ops.frozen import FrozenArray, round_to_half
from rec_tag.ops.linear import SparseLinear
from rec_tag.ops.sparse import CooBatch, CsrMatrix, best_of_product
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.tagging.recipe import Ranking, TagScorer, top_tags
from rec_tag.text.privacy import COMMON_COPIES
from rec_tag.text.tfidf import BagOfTerms, Terms

_WORDS = Terms(unit="stem", ngrams=(1, 1), max_terms=4_000_000)
_TITLE = Terms(unit="stem", ngrams=(1, 1), title_only=True)
_MORE_OF_TITLE = (
    replace(_TITLE, ngrams=(2, 2), scale=0.5),
    replace(_TITLE, unit="prefix", scale=0.5),
)


CALIBRATED_TAGS = 10  # Of each validation text.
MAX_DENSE_TAGS = 4096  # With more, only the tags that a text's terms lead to are scored.


class LinearTagScorer(TagScorer):
    def __init__(self, bag: BagOfTerms, weights: sparse.csr_array, bias: np.ndarray) -> None:
        self.bag, self.bias = bag, FrozenArray(bias)
        self.weights = CsrMatrix(weights) if len(bias) > MAX_DENSE_TAGS else SparseLinear(weights)

    def rank(self, texts: tf.Tensor, k: int) -> Ranking:
        terms = self.bag(texts)
        terms = terms.with_values(tf.sqrt(terms.values))
        if isinstance(self.weights, CsrMatrix):
            cells, _ = self.weights.times(CooBatch.of(terms)).merged()
            return Ranking(
                *cells.valued(tf.sigmoid(cells.values + self.bias[cells.columns])).best(k)
            )
        tags, scores, _ = top_tags(self.weights(terms) + self.bias.all, k)
        return Ranking(tf.where(scores > 0, tags, -1), scores)


def fit_linear(context: Context, split: Split[Corpus], keep_single_terms: bool) -> LinearTagScorer:
    """The features are the roots of tf-idf, so that one rare word doesn't drown the others."""
    train = split.train
    index, is_known = TrainingIndex.of(train), (train.counts > 0) | train.is_listed
    words = (_WORDS, _TITLE) if index.has_bodies else (_WORDS,)
    kinds = [replace(kind, keep_single=keep_single_terms) for kind in (*words, *_MORE_OF_TITLE)]
    # A name is read as a text with its description for a body. Its terms are no secret.
    names = np.array(bare_names(train.readable_names), object) + "\n" + train.descriptions
    texts = np.append(index.texts, np.where(is_known, names, ""))
    copies = np.append(index.copies, np.full(len(names), COMMON_COPIES))
    bag, matrix = BagOfTerms.fit(texts, *kinds, copies=copies)

    matrix, of_names, labels = (
        matrix[: len(index)].sqrt(),
        matrix[len(index) :],
        index.labels.sign(),
    )
    pairs = Pairs(matrix, labels, of_names, np.cumsum([0, *(block.size for block in bag.blocks)]))
    rng = context.rng("sampled cells")
    fitted = context.checkpointed("weights", lambda: solve(pairs, matrix, labels, rng))
    weights, bias = pairs.matrix(fitted["weights"]), fitted["bias"]

    def on_validation() -> Arrays:
        scores = best_of_product(bag.matrix(split.valid.texts).sqrt(), weights, CALIBRATED_TAGS)
        return calibrate(scores, bias, split.valid.labels)

    scaling = context.frozen_on_refit("calibration", on_validation)
    weights.data = round_to_half(scaling["slope"] * weights.data)
    bias = np.where(is_known, scaling["slope"] * bias + scaling["shift"], -np.inf)
    return LinearTagScorer(bag, weights, bias)
