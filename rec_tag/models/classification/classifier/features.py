"""What `classifier`'s members learn from: bags of terms, and the encoders' vectors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import tensorflow as tf
from scipy import sparse
from sklearn.preprocessing import normalize

from rec_tag.encoders.truncation import report_truncation
from rec_tag.models.classification.classifier.embedding import EmbeddingFeatures
from rec_tag.models.classification.solvers import MAX_DENSE_CLASSES, affordable_terms
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.text.tfidf import BagOfTerms, Terms
from rec_tag.text.words import Words, split_words

# A word's character n-grams take some 1.5 kB in training, so only a text's first words give them.
MIN_CHARACTER_WORDS, MAX_CHARACTER_WORDS = 15, 60
CHARACTER_BUDGET = 3_000_000  # Words, shared among the texts.
FAST_WEIGHTS = 6_000_000  # Of words times classes, with --preset fast.
FAST_WORDS = 300


@dataclass(frozen=True, eq=False)
class TermFeatures:
    matrix: sparse.csr_array  # Of the training texts.
    featurizer: Callable[[Words], tf.SparseTensor]  # The same in the graph.


@dataclass(frozen=True)
class Inputs:
    """The training texts, and the features that several members share. Each is made once."""

    train: Corpus
    texts: np.ndarray  # Without their boilerplate.
    embeddings: list[EmbeddingFeatures]  # One for each encoder.
    keep_single_terms: bool
    is_fast: bool

    @property
    def has_dense_weights(self) -> bool:
        """Whether there are few enough classes for a weight for every term and class."""
        return len(self.train.names) <= MAX_DENSE_CLASSES

    def bag(self, terms: Terms) -> TermFeatures:
        """Tf-idf of these terms. Those of a single text are kept only if the options say so."""
        bag, matrix = BagOfTerms.fit(self.texts, replace(terms, keep_single=self.keep_single_terms))
        return TermFeatures(matrix, bag.unordered)

    @cached_property
    def words(self) -> TermFeatures:
        """Word 1-2-grams."""
        if not self.is_fast:
            return self.bag(Terms(max_terms=self.max_terms))
        remedy = "Leave the preset out to read them whole."
        report_truncation("The fast preset", split_words, FAST_WORDS, self.texts, remedy)
        return self.bag(Terms(max_terms=self.max_terms, max_words=FAST_WORDS))

    @cached_property
    def presence(self) -> TermFeatures:
        """Which of `words` occur, as a vector of length 1."""
        return TermFeatures(normalize(self.words.matrix.sign()), _Presence(self.words.featurizer))

    @cached_property
    def characters(self) -> TermFeatures:
        """Character n-grams of a text's first words."""
        words = 0 if self.is_fast else CHARACTER_BUDGET // len(self.texts)
        terms = Terms(
            unit="character",
            ngrams=(3, 5) if self.is_fast else (2, 5),
            max_words=int(np.clip(words, MIN_CHARACTER_WORDS, MAX_CHARACTER_WORDS)),
            max_terms=self.max_terms // 4,
        )
        return self.bag(terms)

    @property
    def max_terms(self) -> int:
        """How many terms of one kind can have weights."""
        classes, most = len(self.train.names), Terms().max_terms
        if self.is_fast and self.has_dense_weights:
            most = min(most, FAST_WEIGHTS // classes)
        return affordable_terms(classes, most)


@dataclass(frozen=True)
class _Presence:
    featurizer: Callable[[Words], tf.SparseTensor]

    def __call__(self, words: Words) -> tf.SparseTensor:
        terms = self.featurizer(words)
        _, row, counts = tf.unique_with_counts(terms.indices[:, 0])
        return terms.with_values(tf.gather(tf.math.rsqrt(tf.cast(counts, tf.float32)), row))
