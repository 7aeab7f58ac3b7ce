"""Between documents of sentences and one batch of all their sentences, without the empty ones."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("rec_tag")
class AllSentences(keras.layers.Layer):
    """Tokens [B, S, W] to [N, W], for the N sentences that are `present` [B, S]."""

    def call(self, tokens: Any, present: Any) -> Any:
        return tf.gather_nd(tokens, tf.where(present))

    def compute_output_spec(self, tokens: Any, present: Any) -> Any:
        return keras.KerasTensor((None, tokens.shape[2]), tokens.dtype)


@keras.saving.register_keras_serializable("rec_tag")
class ByDocument(keras.layers.Layer):
    """The way back: vectors [N, D] to [B, S, D], with zeros where no sentence is `present`."""

    def call(self, vectors: Any, present: Any) -> Any:
        shape = [*tf.unstack(tf.shape(present, tf.int64)), vectors.shape[1]]
        return tf.scatter_nd(tf.where(present), vectors, shape)

    def compute_output_shape(self, vectors_shape: tuple, present_shape: tuple) -> tuple:
        return (*present_shape, vectors_shape[1])
