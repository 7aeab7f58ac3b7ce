"""The terms that the linear tagger reads, and the trained model."""

from dataclasses import replace

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.contracts import Arrays, Context, Split
from rec_tag.errors import OptionError
from rec_tag.models.tagging.tagger.distinct import DistinctTexts
from rec_tag.models.tagging.tagger.index import bare_names
from rec_tag.models.tagging.tagger.linear.pairs import Pairs
from rec_tag.models.tagging.tagger.linear.solver import HeldOut, solve
from rec_tag.models.tagging.tagger.linear.validation import choose_and_calibrate
from rec_tag.models.tagging.tagger.off_topic import min_known_share, off_topic_penalty
from rec_tag.ops.frozen import FrozenArray, round_to_half
from rec_tag.ops.linear import SparseLinear
from rec_tag.ops.sparse import CooBatch, CsrMatrix
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.folds import fold_count, fold_numbers
from rec_tag.tasks.tagging.recipe import Ranking, TagScorer, top_tags
from rec_tag.text.batches import in_threads
from rec_tag.text.privacy import COMMON_COPIES, MIN_TEXTS
from rec_tag.text.tfidf import BagOfTerms, Terms
from rec_tag.text.words import Words

_WORDS = Terms(unit="stem", ngrams=(1, 1), max_terms=4_000_000)
_TITLE = Terms(unit="stem", ngrams=(1, 1), title_only=True)
_MORE_OF_TITLE = (
    replace(_TITLE, ngrams=(2, 2), scale=0.5),
    replace(_TITLE, unit="prefix", scale=0.5),
)
FOLDS = 10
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
    train, valid, distinct = split.train, split.valid, DistinctTexts.of(split.train)
    is_known = (train.counts > 0) | train.is_listed
    bag, matrix, of_names = _fit_terms(train, distinct, is_known, keep_single_terms)
    matrix, labels = matrix.sqrt(), distinct.labels.sign()
    counted = sparse.diags_array(distinct.weights) @ matrix.sign()
    kinds = np.cumsum([0, *(block.size for block in bag.blocks)])
    pairs = Pairs(counted, labels, of_names, kinds, 1 if keep_single_terms else MIN_TEXTS)

    def fit_weights() -> Arrays:
        rng = context.rng("weights")
        fold_of = fold_numbers(distinct.groups, distinct.strata, FOLDS, rng)
        # With two examples a tag, a fold leaves one. A fold's statistics are never saved.
        least = 1 if keep_single_terms or fold_count(train, FOLDS) == 2 else MIN_TEXTS

        def held_out(number: int) -> HeldOut:
            rows = np.flatnonzero(fold_of == number)
            others = pairs.without(counted[rows], labels[rows], least)
            return HeldOut(matrix[rows], labels[rows], others)

        return solve(pairs, in_threads(held_out, [*np.unique(fold_of)], "Counting pairs"), rng)

    fitted = context.checkpointed("weights", fit_weights)
    candidates, bias = [*map(pairs.matrix, fitted["weights"])], fitted["bias"]
    tuned = context.frozen_on_refit(
        "calibration",
        lambda: choose_and_calibrate(
            candidates, bias, bag.matrix(valid.texts).sqrt(), valid.labels
        ),
    )
    weights = candidates[min(int(tuned["chosen"]), len(candidates) - 1)]  # A refit may have fewer.
    weights.data = round_to_half(tuned["slope"] * weights.data)
    bias = np.where(is_known, tuned["slope"] * bias + tuned["shift"], -np.inf)
    return LinearTagScorer(bag, weights, bias, min_known_share(context, bag, valid.texts))


def _fit_terms(
    train: Corpus, distinct: DistinctTexts, is_known: np.ndarray, keep_single: bool
) -> tuple[BagOfTerms, sparse.csr_array, sparse.csr_array]:
    """The bag, and its matrices of the texts and of the tags' names."""
    words = (_WORDS, _TITLE) if distinct.has_bodies else (_WORDS,)
    kinds = [replace(kind, keep_single=keep_single) for kind in (*words, *_MORE_OF_TITLE)]
    # A name is read as a text with its description for a body. Its terms are no secret.
    named = zip(bare_names(train.readable_names), train.descriptions, strict=True)
    names = np.where(is_known, np.fromiter(map("\n".join, named), object), "")
    copies = np.append(distinct.copies, np.full(len(names), COMMON_COPIES))
    bag, matrix = BagOfTerms.fit(np.append(distinct.texts, names), *kinds, copies=copies)
    if not matrix.indptr[len(distinct)]:
        raise OptionError(
            "No two texts share a word, so --preset fast has nothing to learn from: for privacy it "
            "leaves out the terms that only one text has. Give --keep-single-terms if the texts "
            "are public, or leave the preset out."
        )
    return bag, matrix[: len(distinct)], matrix[len(distinct) :]
