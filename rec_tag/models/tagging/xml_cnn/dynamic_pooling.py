"""Max pooling that keeps a rough idea of where in a text a feature was."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("rec_tag")
class DynamicMaxPooling(keras.layers.Layer):
    """Features [B, T, F] to their maxima in equal chunks of each row's own length, [B, chunks, F].

    `present` [B, T] marks the start of each row. A position on a border belongs to both chunks, so
    a row may be shorter than `chunks`.
    """

    def __init__(self, chunks: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.chunks = chunks

    def call(self, features: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
        lengths = tf.maximum(tf.math.count_nonzero(present, axis=1, dtype=tf.int32), 1)
        borders = lengths[:, None] * tf.range(self.chunks + 1)  # In 1/chunks of a position.
        firsts, lasts = borders[:, :-1] // self.chunks, (borders[:, 1:] - 1) // self.chunks
        # A short chunk repeats its last position, which changes no maximum.
        steps = tf.range(tf.reduce_max(lasts - firsts) + 1)
        positions = tf.minimum(firsts[..., None] + steps, lasts[..., None])
        return tf.reduce_max(tf.gather(features, positions, batch_dims=1), axis=2)

    def compute_output_shape(self, features_shape: tuple) -> tuple:
        return (features_shape[0], self.chunks, features_shape[-1])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "chunks": self.chunks}
