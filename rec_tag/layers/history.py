"""Bringing a user's history [B, H, D] and the candidates [B, C, D] together."""

from typing import Any

import keras
from keras import ops


def present(history: Any) -> Any:
    """[B, H]: which places hold a click. All zeros pads."""
    return ops.any(ops.not_equal(history, 0), axis=-1)


def root_of_count(history: Any) -> Any:
    """[B, 1, 1]: the length that a sum of so many unrelated clicks grows to; at least 1."""
    count = ops.sum(ops.cast(present(history), "float32"), axis=1)
    return ops.sqrt(ops.maximum(count, 1.0))[:, None, None]


@keras.saving.register_keras_serializable("rec_tag")
class PooledWithCandidate(keras.layers.Layer):
    """The pooled history beside each candidate, [B, C, 2 D]; zeros for a user with no clicks.

    The sum is divided by the root of the number of clicks: a mean would shrink as a history grows.
    """

    def call(self, history: Any, candidates: Any) -> Any:
        pooled = ops.sum(history, axis=1, keepdims=True) / root_of_count(history)
        return ops.concatenate([pooled + ops.zeros_like(candidates), candidates], axis=-1)

    def compute_output_shape(self, history_shape: tuple, candidates_shape: tuple) -> tuple:
        return (*candidates_shape[:2], 2 * candidates_shape[2])
