"""The layers of the Deep Interest Network (Zhou et al. 2018)."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from rec_tag.layers.history import present


@keras.saving.register_keras_serializable("rec_tag")
class Dice(keras.layers.Layer):
    """A PReLU whose bend is smooth, and sits at the mean of its input."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.standardize = keras.layers.BatchNormalization(momentum=0.9, center=False, scale=False)

    def build(self, shape: tuple) -> None:
        self.standardize.build(shape)
        self.slope = self.add_weight(shape[-1:], "zeros", name="slope")

    def call(self, x: Any, training: bool = False) -> Any:
        gate = tf.sigmoid(self.standardize(x, training=training))
        return x * (gate + (1 - gate) * self.slope)

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape


@keras.saving.register_keras_serializable("rec_tag")
class InterestInCandidate(keras.layers.Layer):
    """For each candidate q, the clicks k summed with weights MLP([q, k, q − k, q * k]): [B, C, D].

    Only real clicks go through the MLP, so padding stays out of Dice's statistics.
    """

    def __init__(self, units: Sequence[int], normalize: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = tuple(units)
        self.normalize = normalize
        self.first = keras.layers.Dense(units[0])
        later = [layer for size in units[1:] for layer in (keras.layers.Dense(size), Dice())]
        # It starts as plain pooling, and learns where to depart from that.
        weight = keras.layers.Dense(1, kernel_initializer="zeros", bias_initializer="ones")
        self.rest = keras.Sequential([Dice(), *later, weight])

    def build(self, history_shape: tuple, candidates_shape: tuple) -> None:
        self.first.build((None, 4 * history_shape[-1]))
        self.rest.build((None, self.units[0]))

    def call(self, history: Any, candidates: Any, training: bool = False) -> Any:
        clicked = present(history)
        # With no click in the whole batch, Dice would have no statistics at all.
        places = tf.where(clicked | ~tf.reduce_any(clicked))  # [P, 2]
        clicks, users = tf.gather_nd(history, places), places[:, 0]

        # The first layer, term by term: only the product has to be computed for every pair.
        on_q, on_k, on_difference, on_product = tf.split(self.first.kernel, 4)
        hidden = (
            tf.gather(candidates @ (on_q + on_difference) + self.first.bias, users)
            + (clicks @ (on_k - on_difference))[:, None]
            + (tf.gather(candidates, users) * clicks[:, None]) @ on_product
        )  # [P, C, units]
        weights = self.rest(tf.reshape(hidden, [-1, self.units[0]]), training=training)
        shape = tf.concat([tf.shape(clicked, tf.int64), tf.shape(candidates, tf.int64)[1:2]], 0)
        weights = tf.scatter_nd(places, tf.reshape(weights, tf.shape(hidden)[:2]), shape)
        if self.normalize:
            weights = tf.nn.softmax(tf.where(clicked[..., None], weights, -1e9), axis=1)
        return tf.einsum("bhc,bhd->bcd", weights, history)

    def compute_output_shape(self, history_shape: tuple, candidates_shape: tuple) -> tuple:
        return candidates_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units, "normalize": self.normalize}
