"""The trained `tagger`: pooled vectors, then candidates, then the reranker."""

from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

from rec_tag.contracts import Context
from rec_tag.models.tagging.tagger.candidates import CandidateGenerator
from rec_tag.models.tagging.tagger.examples import map_shared
from rec_tag.models.tagging.tagger.off_topic import off_topic_penalty
from rec_tag.models.tagging.tagger.vectors import Vectorizer
from rec_tag.reranking.dataset import reranker_inputs
from rec_tag.tasks.tagging.recipe import Ranking, TagScorer
from rec_tag.text.batches import STRINGS


@dataclass
class RerankingScorer(TagScorer):
    vectorizer: Vectorizer
    generator: CandidateGenerator
    net: keras.Model | None = None  # None if the data had nothing to teach a reranker.
    zero_shot_bias: float = 0.0  # Added to the logit of a tag that has no example.
    min_known_share: float = 0.0  # A text with fewer known words gets lower scores.

    def is_calibrated(self) -> bool:
        return self.net is not None

    def rank(self, texts: tf.Tensor, k: int) -> Ranking:
        return self._rank(texts, self.vectorizer(texts), k)

    def rank_all(self, context: Context, texts: np.ndarray, k: int) -> Ranking:
        vectors = self.vectorizer.encode_all(context, texts)
        traced = tf.function(
            lambda texts, vectors: self._rank(texts, vectors, k)[:2], autograph=False
        )
        rank = traced.get_concrete_function(STRINGS, tf.TensorSpec([None, vectors.shape[1]]))

        def call(rows: np.ndarray) -> list[np.ndarray]:
            outputs = rank(tf.constant(texts[rows], tf.string), tf.constant(vectors[rows]))
            return [output.numpy() for output in outputs]

        return Ranking(*map_shared(context, call, texts, "Scoring"))

    def _rank(self, texts: tf.Tensor, vectors: tf.Tensor, k: int) -> Ranking:
        tags, priors, features, known_shares, _ = self.generator.traced(texts, vectors)
        if self.net is None:  # The tags share a probability of 1, mostly among the first few.
            shares = tf.nn.softmax(4 * priors)
            logits = tf.math.log(shares) - tf.math.log(1 + 1e-6 - shares)
        else:
            logits = self.net(reranker_inputs(features, priors, tags >= 0))
            logits += self.zero_shot_bias * self.generator.zero_shot[tf.maximum(tags, 0)]
            logits -= off_topic_penalty(known_shares, self.min_known_share)[:, None]
        best, places = tf.math.top_k(tf.where(tags >= 0, logits, -np.inf), k)
        return Ranking(tf.gather(tags, places, batch_dims=1), tf.sigmoid(best))
