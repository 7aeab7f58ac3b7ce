"""The base of the nets that tag."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from rec_tag import text
from rec_tag.lazy import keras, tf
from rec_tag.metrics.ranking import discounts, ideal_dcg
from rec_tag.metrics.tagging import DEPTH
from rec_tag.models.documents.base import DocumentNet, Sizes, TokenOptions
from rec_tag.options import option
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.tagging.recipe import Ranking, TagOptions, TagScorer, top_tags


@dataclass(frozen=True, kw_only=True)
class SigmoidNet(TagOptions, DocumentNet):
    """One sigmoid per tag, on any inputs. A subclass gives `featurizer` and `build`."""

    monitored = "ndcg@5"

    def prior(self, train: Corpus) -> np.ndarray:
        rates = (train.counts + 1) / (len(train) + 2)
        return np.log(rates / (1 - rates))

    def targets(self, labels: tf.Tensor, sizes: Sizes) -> Any:
        """[B, tags] of zeros and ones."""
        places = tf.cast(tf.where(labels >= 0), tf.int32)
        pairs = tf.stack([places[:, 0], tf.gather_nd(labels, places)], axis=1)
        return tf.scatter_nd(
            pairs, tf.ones(tf.shape(pairs)[0]), [tf.shape(labels)[0], sizes.labels]
        )

    def loss(self, net: keras.Model, inputs: Any, targets: Any) -> tf.Tensor:
        logits = net(inputs, training=True)
        return tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(targets, logits), axis=1)

    def rank(self, net: keras.Model, inputs: Any, k: int) -> Ranking:
        """Serving and early stopping both go through this."""
        return top_tags(net(inputs, training=False), k)

    def measure(self, net: keras.Model, inputs: Any, labels: tf.Tensor, sizes: Sizes) -> tf.Tensor:
        """nDCG@5. A row with no tag gains more the lower its best score is."""
        k = min(DEPTH, sizes.labels)
        tags, scores, _ = self.rank(net, inputs, k)
        hits = tf.reduce_any(tags[:, :, None] == labels[:, None, :], axis=2) & (tags >= 0)
        true = tf.minimum(tf.math.count_nonzero(labels >= 0, axis=1), k)
        gains = tf.reduce_sum(tf.where(hits, np.float32(discounts(k)), 0.0), axis=1)
        ndcg = gains / tf.gather(np.float32(ideal_dcg(k)), true)
        return tf.where(true > 0, ndcg, 1 - scores[:, 0])

    def scorer(self, net: keras.Model, features: Any) -> TagScorer:
        return _NetScorer(self, net, features)


@dataclass(frozen=True, kw_only=True)
class TaggingNet(TokenOptions, SigmoidNet):
    """The base of a net with one sigmoid per tag.

    A subclass gives `build`, from token ids [B, T] to logits [B, tags]. Its fields are its options.

    Example:
        >>> @rec_tag.register("mean_net", task="tagging")
        ... class MeanNet(rec_tag.TaggingNet):
        ...     def build(self, sizes):
        ...         tokens = sizes.tokens()
        ...         vectors = sizes.embedding(mask_zero=True)(tokens)
        ...         mean = keras.layers.GlobalAveragePooling1D()(vectors)
        ...         return keras.Model(tokens, sizes.output()(mean))
    """

    averaging: float = 1.0


def softmax_loss(logits: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """[B]: a row's tags share the probability. A row with no tag should favour none of them."""
    targets = tf.where(tf.reduce_any(targets > 0, axis=1, keepdims=True), targets, 1.0)
    shares = targets / tf.reduce_sum(targets, axis=1, keepdims=True)
    return -tf.reduce_sum(shares * tf.nn.log_softmax(logits), axis=1)


@dataclass(frozen=True, kw_only=True)
class DropoutOptions:
    dropout: float = option(
        0.3, "the share of the pooled features that training drops", search=(0.0, 0.6), ge=0, lt=1
    )
    embedding_dropout: float = option(
        0.2,
        "the share of a text's tokens, and of their dimensions, that it drops",
        search=(0.0, 0.5),
        ge=0,
        lt=1,
    )

    def with_dropout(self, vectors: keras.KerasTensor) -> keras.KerasTensor:
        """Token vectors [B, T, D]. Whole rows and columns cost far fewer random numbers."""
        for shape in (None, None, 1), (None, 1, None):
            vectors = keras.layers.Dropout(self.embedding_dropout, shape)(vectors)
        return vectors


class _NetScorer(TagScorer):
    def __init__(self, recipe: SigmoidNet, net: keras.Model, features: text.Featurizer) -> None:
        self.recipe, self.net, self.features = recipe, net, features

    def net_inputs(self, texts: tf.Tensor) -> Any:
        return text.padded(self.features(texts))

    def rank(self, texts: tf.Tensor, k: int) -> Ranking:
        return self.recipe.rank(self.net, self.net_inputs(texts), k)
