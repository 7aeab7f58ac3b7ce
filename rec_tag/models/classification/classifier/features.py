"""The bags of terms that `classifier`'s members learn from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse
from sklearn.preprocessing import normalize

from rec_tag.encoders.truncation import report_truncation
from rec_tag.models.classification.solvers import MAX_DENSE_CLASSES, affordable_terms
from rec_tag.text.tfidf import BagOfTerms, Terms
from rec_tag.text.words import Words, split_words

# A word's character n-grams take some 1.5 kB in training, so only a text's first words give them.
MIN_CHARACTER_WORDS, MAX_CHARACTER_WORDS = 15, 60
CHARACTER_BUDGET = 3_000_000  # Words, shared among the texts.
FAST_WEIGHTS = 6_000_000  # Of words times classes, with --preset fast.
FAST_WORDS = 300


class TermFeatures(NamedTuple):
    matrix: sparse.csr_array  # Of the training texts.
    featurizer: Callable[[Words], tf.SparseTensor]  # The same in the graph.


def fit_term_features(texts: np.ndarray, words: Terms, classes: int) -> dict[str, TermFeatures]:
    """`words` and their `presence`; `characters` and `prefixes`, with at most a quarter as many."""
    words = replace(words, max_terms=affordable_terms(classes, words.max_terms))
    max_words = np.clip(CHARACTER_BUDGET // len(texts), MIN_CHARACTER_WORDS, MAX_CHARACTER_WORDS)
    characters = _characters(words, (2, 5), int(max_words))
    word_bag, by_word = BagOfTerms.fit(texts, words)
    character_bag, by_character = BagOfTerms.fit(texts, characters)
    prefixes = replace(words, unit="prefix", ngrams=(1, 1), max_terms=words.max_terms // 4)
    prefix_bag, by_prefix = BagOfTerms.fit(texts, prefixes)
    return {
        "words": TermFeatures(by_word, word_bag),
        "presence": TermFeatures(normalize(by_word.sign()), _Presence(word_bag)),
        "characters": TermFeatures(by_character, character_bag),
        "prefixes": TermFeatures(by_prefix, prefix_bag),
    }


def fit_fast_features(texts: np.ndarray, words: Terms, classes: int) -> dict[str, TermFeatures]:
    """Fewer `words`, from the start of a text, and the `characters` of its very first words."""
    remedy = "Leave the preset out to read them whole."
    report_truncation("The fast preset", split_words, FAST_WORDS, texts, remedy)
    most = FAST_WEIGHTS // classes if classes <= MAX_DENSE_CLASSES else words.max_terms
    words = replace(words, max_terms=min(most, words.max_terms), max_words=FAST_WORDS)
    characters = _characters(words, (3, 5), MIN_CHARACTER_WORDS)
    fitted = {
        "words": BagOfTerms.fit(texts, words),
        "characters": BagOfTerms.fit(texts, characters),
    }
    return {name: TermFeatures(matrix, bag.unordered) for name, (bag, matrix) in fitted.items()}


def _characters(words: Terms, ngrams: tuple[int, int], max_words: int) -> Terms:
    return replace(
        words, unit="character", ngrams=ngrams, max_words=max_words, max_terms=words.max_terms // 4
    )


@dataclass(frozen=True)
class _Presence:
    """Which terms occur, as a vector of length 1."""

    bag: BagOfTerms

    def __call__(self, words: Words) -> tf.SparseTensor:
        terms = self.bag(words)
        _, row, counts = tf.unique_with_counts(terms.indices[:, 0])
        return terms.with_values(tf.gather(tf.math.rsqrt(tf.cast(counts, tf.float32)), row))
