"""Latent Dirichlet allocation: scikit-learn fits the topics, and the graph infers a text's mix."""

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation

from rec_tag.text.tfidf import BagOfTerms, Terms
from rec_tag.text.vocabulary import Vocabulary

WORDS = Terms(ngrams=(1, 1), weighting="counts", max_terms=20_000)
ITERATIONS = 15
TEXTS_READ = 20_000  # The fit reads about so many: a sample of a large corpus, a small one twice.
_COMMON = 0.2  # A word in a larger share of the texts is a stop word, in any language.


def fit_topics(counts: sparse.csr_array, topics: int, rng: np.random.Generator) -> np.ndarray:
    """[terms, topics]: exp E[log p(term | topic)], and zeros for a stop word."""
    texts, terms = counts.shape
    informative = np.bincount(counts.indices, minlength=terms) <= _COMMON * texts
    weights = np.zeros((terms, topics), np.float32)
    if informative.any():
        lda = LatentDirichletAllocation(
            topics,
            learning_method="online",
            batch_size=256,
            learning_offset=2.0,
            max_iter=int(np.clip(round(TEXTS_READ / texts), 1, 3)),
            max_doc_update_iter=ITERATIONS,
            random_state=int(rng.integers(2**31)),
        )
        sample = counts[rng.permutation(texts)[:TEXTS_READ]][:, informative]
        weights[informative] = lda.fit(sample.astype(np.float64)).exp_dirichlet_component_.T
    return weights


class TopicMix(tf.Module):
    """Counts [B, terms] to topic shares [B, topics], by LDA's mean-field updates."""

    def __init__(self, weights: np.ndarray) -> None:
        super().__init__()
        self.topics = weights.shape[1]
        self.weights = tf.Variable(weights, dtype=tf.float32, trainable=False, name="topics")

    def __call__(self, counts: tf.SparseTensor) -> tf.Tensor:
        weights = tf.gather(self.weights, counts.indices[:, 1])  # [entries, topics]
        informative = tf.reduce_any(weights > 0, axis=1)
        weights, counts = weights[informative], tf.sparse.retain(counts, informative)
        rows, batch = counts.indices[:, 0], counts.dense_shape[0]

        def update(mix: tf.Tensor) -> list[tf.Tensor]:
            total = tf.reduce_sum(mix, axis=1, keepdims=True)
            shares = (
                tf.gather(tf.exp(tf.math.digamma(mix) - tf.math.digamma(total)), rows) * weights
            )
            scale = counts.values / (tf.reduce_sum(shares, axis=1) + np.finfo(np.float64).eps)
            added = tf.math.unsorted_segment_sum(shares * scale[:, None], rows, batch)
            return [tf.ensure_shape(added + 1 / self.topics, mix.shape)]

        start = [tf.ones([batch, self.topics])]
        [mix] = tf.while_loop(lambda _: True, update, start, maximum_iterations=ITERATIONS)
        return mix / tf.reduce_sum(mix, axis=1, keepdims=True)


class TokensAndTopics:
    """Texts [B] to token ids [B, (T)] and topic shares [B, topics], which are of the whole text."""

    def __init__(self, vocabulary: Vocabulary, bag: BagOfTerms, weights: np.ndarray) -> None:
        self.vocabulary, self.bag, self.mix = vocabulary, bag, TopicMix(weights)

    def embedding(self, mask_zero: bool = False) -> keras.layers.Layer:
        return self.vocabulary.embedding(mask_zero)

    def __call__(self, texts: tf.Tensor) -> tuple[tf.RaggedTensor, tf.Tensor]:
        return self.vocabulary(texts), self.mix(self.bag(texts))
