"""The output layer of a fine-tuned encoder."""

from typing import Any

import keras
import tensorflow as tf

from rec_tag.ops.vectors import centre_and_normalise

SCALE = 16.0  # It bounds the logits, so that rows which are already right still teach something.


@keras.saving.register_keras_serializable("rec_tag")
class CosineHead(keras.layers.Layer):
    """Vectors [B, D] to logits: a bias, plus the scaled cosine to each label's own vector.

    Its weights are those vectors [D, labels], the biases, and the fixed mean of the inputs.
    """

    def __init__(self, labels: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.labels = labels

    def build(self, shape: tuple[int, int]) -> None:
        self.kernel = self.add_weight((shape[1], self.labels), "glorot_uniform", name="kernel")
        self.bias = self.add_weight((self.labels,), "zeros", name="bias")
        self.mean = self.add_weight((shape[1],), "zeros", trainable=False, name="mean")

    def call(self, vectors: tf.Tensor) -> tf.Tensor:
        units = centre_and_normalise(vectors, self.mean)
        return SCALE * units @ tf.math.l2_normalize(self.kernel, axis=0) + self.bias
