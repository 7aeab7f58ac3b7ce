"""The gate that lets the decoder copy a tag from its input."""

from typing import Any

import keras
import tensorflow as tf

from rec_tag.models.tagging.itag.attention import QueryAttention


class CopyGate(keras.layers.Layer):
    """(1 - g) generated + g copied, where g is a learned sigmoid, and 0 with nothing to copy.

    `generated` is [B, Q, symbols], for queries [B, Q, K]. The input offers `symbols` [B, M], padded
    with -1 and described by `states` [B, M, D]. Only those above `floor` [B, Q] are copied.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pointer = QueryAttention(units)
        self.hidden = keras.layers.Dense(units, "tanh")
        self.gate = keras.layers.Dense(1, "sigmoid")

    def build(self, queries_shape: tuple, states_shape: tuple) -> None:
        self.pointer.build(queries_shape, states_shape)
        self.hidden.build((None, None, queries_shape[-1] + states_shape[-1]))
        self.gate.build((None, None, self.hidden.units))

    def call(
        self,
        queries: tf.Tensor,
        states: tf.Tensor,
        symbols: tf.Tensor,
        floor: tf.Tensor,
        generated: tf.Tensor,
    ) -> tf.Tensor:
        weights, pointed = self.pointer(queries, states, symbols[:, None] > floor[..., None])
        gate = self.gate(self.hidden(tf.concat([queries, pointed], axis=2)))
        copied = gate * weights  # [B, Q, M]

        batch, steps, size = tf.unstack(tf.shape(generated))
        starts = tf.reshape(tf.range(batch * steps) * size, [batch, steps, 1])
        places = starts + tf.maximum(symbols, 0)[:, None]
        by_symbol = tf.math.unsorted_segment_sum(copied, places, tf.size(generated))
        rest = tf.maximum(1 - tf.reduce_sum(copied, axis=2, keepdims=True), 0)
        return rest * generated + tf.reshape(by_symbol, tf.shape(generated))
