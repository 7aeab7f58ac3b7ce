"""The layers of a transformer encoder (Devlin et al. 2019), built from pretrained weights.

The tokens of a batch are packed into one [tokens, D] matrix, so that the dense layers, which are
nearly all of the work, spend nothing on padding. Only attention sees the batch as rows.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from rec_tag.encoders.checkpoints import POSITIONS, RELATIVE_BIAS, TransformerConfig

Weights = Mapping[str, np.ndarray]

_ACTIVATIONS: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
    "gelu": tf.nn.gelu,
    "gelu_new": partial(tf.nn.gelu, approximate=True),
    "gelu_pytorch_tanh": partial(tf.nn.gelu, approximate=True),
    "relu": tf.nn.relu,
    "silu": lambda x: x * tf.sigmoid(x),
    "swish": lambda x: x * tf.sigmoid(x),
    "identity": tf.identity,
    "tanh": tf.tanh,
}


def pretrained(layer: keras.Layer, values: np.ndarray, tuned: bool = False) -> keras.Variable:
    return layer.add_weight(
        values.shape, lambda shape, dtype: values, values.dtype.name, trainable=tuned
    )


class Packing(NamedTuple):
    """Where the packed tokens of a batch [B, T] are."""

    places: tf.Tensor  # [tokens, 2]: the row and the position.
    to_rows: tf.Tensor  # [B, heads, T]. One gather both pads and splits the heads,
    to_packed: tf.Tensor  # [tokens, heads], and another undoes both.
    bias: tf.Tensor  # Added to the attention scores [B, heads, T, T].


class Packer(keras.Layer):
    """A mask [B, T] to its Packing."""

    def __init__(self, config: TransformerConfig, weights: Weights) -> None:
        super().__init__(dtype="float32")
        self.heads, self.by_offset = config.num_attention_heads, None
        if RELATIVE_BIAS in weights:
            offsets = np.arange(1 - len(weights[POSITIONS]), len(weights[POSITIONS]))
            self.by_offset = pretrained(self, weights[RELATIVE_BIAS][_buckets(offsets)].T)

    def pack(self, present: tf.Tensor) -> Packing:
        places, width = tf.cast(tf.where(present), tf.int32), tf.shape(present)[1]
        head = tf.range(self.heads)
        # Padding reads token 0.
        token = tf.scatter_nd(places, tf.range(tf.shape(places)[0]), tf.shape(present))
        to_rows = token[:, None, :] * (3 * self.heads) + head[:, None]
        to_packed = (places[:, :1] * self.heads + head) * width + places[:, 1:]
        bias = tf.where(present, 0.0, -1e9)[:, None, None, :]
        if self.by_offset is not None:
            offsets = tf.range(width) - tf.range(width)[:, None] + self.by_offset.shape[1] // 2
            bias += tf.gather(tf.convert_to_tensor(self.by_offset.value), offsets, axis=1)
        return Packing(places, to_rows, to_packed, bias)


def _buckets(offsets: np.ndarray) -> np.ndarray:
    """MPNet's 16 for each direction: 8 distances of their own, and 8 on a log scale up to 128."""
    distances = np.abs(offsets)
    far = 8 + np.floor(2 * np.log2(np.maximum(distances, 8) / 8)).astype(int)
    return 16 * (offsets > 0) + np.where(distances < 8, distances, np.minimum(far, 15))


class Projection(keras.Layer):
    """One or more pretrained projections of the same input, side by side."""

    def __init__(self, weights: Weights, *names: str, tuned: bool = False) -> None:
        super().__init__(dtype="float32")
        kernel = np.hstack([weights[f"{name}.weight"].T for name in names])
        self.kernel = pretrained(self, kernel, tuned)
        self.bias = pretrained(self, np.hstack([weights[f"{name}.bias"] for name in names]), tuned)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return tf.nn.bias_add(tf.matmul(x, self.kernel), self.bias)


class LayerNorm(keras.Layer):
    def __init__(self, weights: Weights, name: str, epsilon: float, tuned: bool = False) -> None:
        super().__init__(dtype="float32")
        self.scale = pretrained(self, weights[f"{name}.LayerNorm.weight"], tuned)
        self.bias = pretrained(self, weights[f"{name}.LayerNorm.bias"], tuned)
        self.epsilon = epsilon

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x -= tf.reduce_mean(x, -1, keepdims=True)
        x *= tf.math.rsqrt(tf.reduce_mean(tf.square(x), -1, keepdims=True) + self.epsilon)
        return tf.nn.bias_add(x * self.scale, self.bias)


class TransformerBlock(keras.Layer):
    """It is frozen, unless it is given a `dropout` rate, which may be 0."""

    def __init__(
        self, config: TransformerConfig, weights: Weights, number: int, dropout: float | None = None
    ) -> None:
        super().__init__(dtype="float32")
        name, tuned = f"encoder.layer.{number}", dropout is not None
        projection = partial(Projection, weights, tuned=tuned)
        norm = partial(LayerNorm, weights, epsilon=config.layer_norm_eps, tuned=tuned)
        parts = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
        self.query_key_value = projection(*parts)
        self.mix_heads = projection(f"{name}.attention.output.dense")
        self.attention_norm = norm(f"{name}.attention.output")
        self.expand = projection(f"{name}.intermediate.dense")
        self.activation = _ACTIVATIONS[config.hidden_act]
        self.contract = projection(f"{name}.output.dense")
        self.output_norm = norm(f"{name}.output")
        self.dropout = keras.layers.Dropout(dropout) if dropout else None
        self.heads = config.num_attention_heads

    def call(self, x: tf.Tensor, packing: Packing, training: bool = False) -> tf.Tensor:
        def dropped(change: tf.Tensor) -> tf.Tensor:
            return self.dropout(change, training=training) if self.dropout else change

        x = self.attention_norm(x + dropped(self.mix_heads(self._attend(x, packing))))
        return self.output_norm(x + dropped(self.contract(self.activation(self.expand(x)))))

    def _attend(self, x: tf.Tensor, packing: Packing) -> tf.Tensor:
        width = x.shape[-1]
        head_width = width // self.heads
        projected = tf.reshape(self.query_key_value(x), [-1, head_width])
        # [B, heads, T, head_width] each
        query, key, value = (
            tf.gather(projected, packing.to_rows + n * self.heads) for n in range(3)
        )
        scores = tf.matmul(query, key, transpose_b=True) * head_width**-0.5 + packing.bias
        attended = tf.reshape(tf.matmul(tf.nn.softmax(scores), value), [-1, head_width])
        return tf.reshape(tf.gather(attended, packing.to_packed), [-1, width])


class PoolingHead(keras.Layer):
    """Packed states to a vector a row, as the encoder's publisher makes it."""

    def __init__(self, config: TransformerConfig, weights: Weights) -> None:
        super().__init__(dtype="float32")
        self.modes, self.steps = config.pooling, config.head
        dense = [number for number, step in enumerate(config.head) if step != "normalize"]
        self.projections = [Projection(weights, f"head.{number}") for number in dense]
        self.dimensions = len(self.modes) * weights[POSITIONS].shape[1]
        if self.projections:
            self.dimensions = self.projections[-1].kernel.shape[1]

    def pool(self, states: tf.Tensor, packing: Packing) -> tf.Tensor:
        """Every row must have a token."""
        x = tf.concat([_pooled(states, packing.places, mode) for mode in self.modes], axis=1)
        projections = iter(self.projections)
        for step in self.steps:
            if step == "normalize":
                x = tf.math.l2_normalize(x, axis=1)
            else:
                x = _ACTIVATIONS[step.lower()](next(projections)(x))
        return x


def _pooled(states: tf.Tensor, places: tf.Tensor, mode: str) -> tf.Tensor:
    rows, tokens = places[:, 0], tf.range(tf.shape(places)[0])
    if mode == "mean":
        return tf.math.segment_mean(states, rows)
    if mode == "max":
        return tf.math.segment_max(states, rows)
    if mode in ("cls", "lasttoken"):
        end = tf.math.segment_min if mode == "cls" else tf.math.segment_max
        return tf.gather(states, end(tokens, rows))
    ranks = tf.cast(places[:, 1:] + 1, tf.float32)
    if mode == "weightedmean":
        return tf.math.segment_sum(states * ranks, rows) / tf.math.segment_sum(ranks, rows)
    return tf.math.segment_sum(states, rows) / tf.sqrt(tf.math.segment_max(ranks, rows))
