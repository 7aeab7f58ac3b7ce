"""Bringing a reader's history [B, H, D] and the candidates [B, C, D] together."""

from typing import Any

import keras
from keras import ops


def present(history: Any) -> Any:
    """[B, H]: which places hold a click. All zeros pads."""
    return ops.any(ops.not_equal(history, 0), axis=-1)


@keras.saving.register_keras_serializable("rec_tag")
class PooledWithCandidate(keras.layers.Layer):
    """The pooled history beside each candidate, [B, C, 2 D]; zeros for a reader with no clicks.

    The pool is the mean's direction at the clicks' own length. The mean itself shrinks as a
    history grows, and would be drowned by the candidate.
    """

    def call(self, history: Any, candidates: Any) -> Any:
        lengths = ops.sqrt(ops.sum(ops.square(history), axis=-1))  # [B, H]
        pooled = ops.normalize(ops.sum(history, axis=1)) * ops.max(lengths, axis=1, keepdims=True)
        return ops.concatenate([pooled[:, None] + ops.zeros_like(candidates), candidates], axis=-1)

    def compute_output_shape(self, history_shape: tuple, candidates_shape: tuple) -> tuple:
        return (*candidates_shape[:2], 2 * candidates_shape[2])
