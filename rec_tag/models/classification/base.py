"""The bases of the nets that classify."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rec_tag import text
from rec_tag.lazy import keras, tf
from rec_tag.models.documents.base import DocumentNet, Sizes, TokenOptions
from rec_tag.tasks.classification.recipe import ClassOptions, ClassScorer
from rec_tag.tasks.documents.corpus import Corpus


@dataclass(frozen=True, kw_only=True)
class SoftmaxNet(ClassOptions, DocumentNet):
    """A softmax over classes, on any inputs. A subclass gives `featurizer` and `build`."""

    # Accuracy moves in jumps, and the log loss turns up while accuracy is still rising.
    monitored = "1 - brier"
    weighs_classes = True

    def prior(self, train: Corpus) -> np.ndarray:
        totals = train.counts * self.class_weights(train)
        return np.log((totals + 1) / (len(train) + len(train.names)))

    def row_weights(self, train: Corpus) -> Callable[[tf.Tensor], tf.Tensor] | None:
        if self.class_weight is None:
            return None
        weights = np.append(self.class_weights(train), np.float32(1))  # Last: an unseen class.
        return lambda labels: tf.gather(weights, labels[:, 0] % len(weights))

    def targets(self, labels: tf.Tensor, sizes: Sizes) -> Any:
        """[B, classes], one-hot."""
        return tf.one_hot(labels[:, 0], sizes.labels)

    def loss(self, net: keras.Model, inputs: Any, targets: Any) -> tf.Tensor:
        return tf.nn.softmax_cross_entropy_with_logits(targets, net(inputs, training=True))

    def measure(self, net: keras.Model, inputs: Any, labels: tf.Tensor, sizes: Sizes) -> tf.Tensor:
        errors = tf.nn.softmax(net(inputs, training=False)) - tf.one_hot(labels[:, 0], sizes.labels)
        return 1 - tf.reduce_sum(errors**2, axis=1) / 2

    def scorer(self, net: keras.Model, features: Any) -> ClassScorer:
        return _NetScorer(net, features, self.needs_shared_terms())

    def needs_shared_terms(self) -> bool:
        """See `ClassScorer.needs_shared_terms`."""
        return False


@dataclass(frozen=True, kw_only=True)
class ClassificationNet(TokenOptions, SoftmaxNet):
    """The base of a classification model that is one Keras net on tokens.

    A subclass declares its options as fields, and gives `build`, which returns a functional model
    from token ids [B, T] to logits [B, classes].

    Example:
        >>> @rec_tag.register("mean_net", task="classification")
        ... class MeanNet(rec_tag.ClassificationNet):
        ...     def build(self, sizes):
        ...         tokens = sizes.tokens()
        ...         vectors = sizes.embedding(mask_zero=True)(tokens)
        ...         mean = keras.layers.GlobalAveragePooling1D()(vectors)
        ...         return keras.Model(tokens, sizes.output()(mean))
    """

    def needs_shared_terms(self) -> bool:
        return self.embeddings == "random" and not self.keep_single_terms


class _NetScorer(ClassScorer):
    net: keras.Model

    def __init__(
        self, net: keras.Model, features: text.Featurizer, needs_shared_terms: bool
    ) -> None:
        self.net, self.features, self.needs_shared_terms = net, features, needs_shared_terms

    def net_inputs(self, texts: tf.Tensor) -> Any:
        return text.padded(self.features(texts))

    def probabilities(self, texts: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(self.net(self.net_inputs(texts), training=False))
