"""The decoder's additive attention over the encoder's states."""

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
