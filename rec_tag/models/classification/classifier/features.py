"""Several ways to see a text, each as a feature vector for a linear model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from sklearn.kernel_approximation import Nystroem
from sklearn.preprocessing import normalize

from rec_tag.contracts import Context
from rec_tag.encoders.encoder import Encoder
from rec_tag.text.tfidf import BagOfTerms, Terms
from rec_tag.text.words import Words

LANDMARKS = (256, 2048)  # The fewest and the most; between them, as many as make 1 GB of features.
# A word's letters take some 1.5 kB in training, so only a text's first words are max_words out.
MIN_CHARACTER_WORDS, MAX_CHARACTER_WORDS = 15, 60
CHARACTER_BUDGET = 3_000_000  # Words, shared among the texts.
SHARPNESS = 1.0  # The kernel is exp(SHARPNESS (cosine - 1)).


class FeatureSet(NamedTuple):
    matrix: Any  # The training texts' features, sparse or dense.
    read: Callable[[Words], Any]  # The same in the graph.


def fit_features(
    context: Context, texts: np.ndarray, encoder: Encoder | None, max_terms: int
) -> dict[str, FeatureSet]:
    max_terms = min(max_terms, Terms.max_terms)
    words, by_word = BagOfTerms.fit(texts, Terms(max_terms=max_terms))
    max_words = int(
        np.clip(CHARACTER_BUDGET // len(texts), MIN_CHARACTER_WORDS, MAX_CHARACTER_WORDS)
    )
    characters, by_character = BagOfTerms.fit(
        texts, Terms(unit="character", ngrams=(2, 5), max_words=max_words, max_terms=max_terms // 4)
    )
    features = {
        "words": FeatureSet(by_word, words),
        "presence": FeatureSet(normalize(by_word.sign()), _Presence(words)),
        "characters": FeatureSet(by_character, characters),
    }
    if encoder is not None:
        features["embedding"] = _embedding(context, texts, encoder)
    return features


@dataclass(frozen=True)
class _Presence:
    """Which terms occur, as a vector of length 1."""

    bag: BagOfTerms

    def __call__(self, words: Words) -> tf.SparseTensor:
        terms = self.bag(words)
        _, row, counts = tf.unique_with_counts(terms.indices[:, 0])
        return terms.with_values(tf.gather(tf.math.rsqrt(tf.cast(counts, tf.float32)), row))


@dataclass(frozen=True)
class _Kernel:
    """How near a text's vector is to each of some training texts', decorrelated."""

    encoder: Encoder
    centre: tf.Variable
    landmarks: tf.Variable
    whitening: tf.Variable

    def __call__(self, words: Words) -> tf.Tensor:
        vectors = tf.math.l2_normalize(self.encoder(words.texts) - self.centre, axis=1)
        squares = tf.reduce_sum(vectors**2, axis=1, keepdims=True)
        products = tf.matmul(vectors, self.landmarks, transpose_b=True)
        return tf.exp(SHARPNESS * (products - (squares + 1) / 2)) @ self.whitening


def _embedding(context: Context, texts: np.ndarray, encoder: Encoder) -> FeatureSet:
    vectors = context.vectors(encoder, texts.tolist())
    centre = vectors.mean(0)
    vectors = normalize(vectors - centre)
    landmarks = min(np.clip(2**28 // len(texts), *LANDMARKS), len(texts))
    seed = int(context.rng("anchors").integers(2**31))
    kernel = Nystroem(gamma=SHARPNESS / 2, n_components=landmarks, random_state=seed).fit(vectors)
    arrays = centre, kernel.components_, kernel.normalization_.T
    variables = (tf.Variable(np.float32(array), trainable=False) for array in arrays)
    return FeatureSet(kernel.transform(vectors), _Kernel(encoder, *variables))
