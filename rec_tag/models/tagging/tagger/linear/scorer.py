"""The terms that the linear tagger reads, and the trained model."""

from dataclasses import replace

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.contracts import Arrays, Context, Split
from rec_tag.errors import OptionError
from rec_tag.models.tagging.tagger.index import TrainingIndex, bare_names
from rec_tag.models.tagging.tagger.linear.pairs import Pairs
from rec_tag.models.tagging.tagger.linear.solver import solve
from rec_tag.models.tagging.tagger.linear.validation import choose_and_calibrate
from rec_tag.models.tagging.tagger.off_topic import min_known_share, off_topic_penalty
from rec_tag.ops.frozen import FrozenArray, round_to_half
from rec_tag.ops.linear import SparseLinear
from rec_tag.ops.sparse import CooBatch, CsrMatrix, to_csr
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.tagging.recipe import Ranking, TagScorer, top_tags
from rec_tag.text.batches import map_texts
from rec_tag.text.privacy import COMMON_COPIES
from rec_tag.text.tfidf import BagOfTerms, Terms
from rec_tag.text.words import Words

_WORDS = Terms(unit="stem", ngrams=(1, 1), max_terms=4_000_000)
_TITLE = Terms(unit="stem", ngrams=(1, 1), title_only=True)
_MORE_OF_TITLE = (
    replace(_TITLE, ngrams=(2, 2), scale=0.5),
    replace(_TITLE, unit="prefix", scale=0.5),
)
MAX_DENSE_TAGS = 4096  # With more, only the tags that a text's terms lead to are scored.


class LinearTagScorer(TagScorer):
    def __init__(
        self, bag: BagOfTerms, weights: sparse.csr_array, bias: np.ndarray, min_known_share: float
    ) -> None:
        self.bag, self.bias, self.min_known_share = bag, FrozenArray(bias), min_known_share
        self.weights = CsrMatrix(weights) if len(bias) > MAX_DENSE_TAGS else SparseLinear(weights)

    def rank(self, texts: tf.Tensor, k: int) -> Ranking:
        terms = self.bag(words := Words(texts))
        terms = terms.with_values(tf.sqrt(terms.values))
        penalty = off_topic_penalty(self.bag.known_share(words), self.min_known_share)
        if isinstance(self.weights, CsrMatrix):
            cells, _ = self.weights.times(CooBatch.of(terms)).merged()
            logits = cells.values + self.bias[cells.columns] - tf.gather(penalty, cells.rows)
            return Ranking(*cells.valued(tf.sigmoid(logits)).best(k))
        tags, scores, _ = top_tags(self.weights(terms) + self.bias.all - penalty[:, None], k)
        return Ranking(tf.where(scores > 0, tags, -1), scores)


def fit_linear(context: Context, split: Split[Corpus], keep_single_terms: bool) -> LinearTagScorer:
    """The features are the roots of tf-idf, so that one rare word doesn't drown the others."""
    train, valid, index = split.train, split.valid, TrainingIndex.of(split.train)
    is_known = (train.counts > 0) | train.is_listed
    bag, matrix, of_names = _fit_terms(train, index, is_known, keep_single_terms)
    matrix, labels = matrix.sqrt(), index.labels.sign()
    pairs = Pairs(matrix, labels, of_names, np.cumsum([0, *(block.size for block in bag.blocks)]))
    rng = context.rng("sampled cells")
    fitted = context.checkpointed("weights", lambda: solve(pairs, matrix, labels, rng))
    candidates, bias = [*map(pairs.matrix, fitted["weights"])], fitted["bias"]

    def on_validation() -> Arrays:
        def read(texts: tf.Tensor) -> tuple[tf.SparseTensor, tf.Tensor]:
            return bag(words := Words(texts)), bag.known_share(words)

        terms, shares = zip(*map_texts(read, valid.texts, "Calibrating"), strict=True)
        chosen = choose_and_calibrate(candidates, bias, to_csr(terms).sqrt(), valid.labels)
        return {"min_known_share": np.array(min_known_share(np.concatenate(shares))), **chosen}

    tuned = context.frozen_on_refit("calibration", on_validation)
    weights = candidates[min(int(tuned["chosen"]), len(candidates) - 1)]  # A refit may have fewer.
    weights.data = round_to_half(tuned["slope"] * weights.data)
    bias = np.where(is_known, tuned["slope"] * bias + tuned["shift"], -np.inf)
    return LinearTagScorer(bag, weights, bias, float(tuned["min_known_share"]))


def _fit_terms(
    train: Corpus, index: TrainingIndex, is_known: np.ndarray, keep_single: bool
) -> tuple[BagOfTerms, sparse.csr_array, sparse.csr_array]:
    """The bag, and its matrices of the texts and of the tags' names."""
    words = (_WORDS, _TITLE) if index.has_bodies else (_WORDS,)
    kinds = [replace(kind, keep_single=keep_single) for kind in (*words, *_MORE_OF_TITLE)]
    # A name is read as a text with its description for a body. Its terms are no secret.
    named = zip(bare_names(train.readable_names), train.descriptions, strict=True)
    names = np.where(is_known, np.fromiter(map("\n".join, named), object), "")
    copies = np.append(index.copies, np.full(len(names), COMMON_COPIES))
    bag, matrix = BagOfTerms.fit(np.append(index.texts, names), *kinds, copies=copies)
    if not matrix.indptr[len(index)]:
        raise OptionError(
            "No two texts share a word, so --preset fast has nothing to learn from: for privacy it "
            "leaves out the terms that only one text has. Give --keep-single-terms if the texts "
            "are public, or leave the preset out."
        )
    return bag, matrix[: len(index)], matrix[len(index) :]
