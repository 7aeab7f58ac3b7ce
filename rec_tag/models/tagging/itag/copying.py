"""Attention for a decoder, and the gate that lets it copy from its input."""

from typing import Any

import keras
import tensorflow as tf


class QueryAttention(keras.layers.Layer):
    """For each query q, the softmax of v′ tanh(W q + U h) over the states h that it may see.

    Queries are [B, Q, K], states [B, T, D], and `visible` is [B, Q or 1, T]. It returns the weights
    [B, Q, T], all zeros for a query that sees nothing, and the weighted sums [B, Q, D].
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.of_query = keras.layers.Dense(units)
        self.of_state = keras.layers.Dense(units, use_bias=False)
        self.energy = keras.layers.Dense(1, use_bias=False)

    def build(self, queries_shape: tuple, states_shape: tuple) -> None:
        self.of_query.build(queries_shape)
        self.of_state.build(states_shape)
        self.energy.build((None, self.of_query.units))

    def call(
        self, queries: tf.Tensor, states: tf.Tensor, visible: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        hidden = tf.tanh(self.of_query(queries)[:, :, None] + self.of_state(states)[:, None])
        energies = tf.where(visible, self.energy(hidden)[..., 0], -1e9)
        weights = tf.nn.softmax(energies) * tf.cast(visible, states.dtype)
        return weights, weights @ states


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
