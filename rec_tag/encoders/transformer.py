"""A frozen BERT (Devlin et al. 2019), built from pretrained weights.

The tokens of a batch are packed into one [tokens, D] matrix, so that the dense layers, which are
nearly all of the work, spend nothing on padding. Only attention sees the batch as rows.
"""

import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from rec_tag.encoders.hub import BertConfig

Weights = Mapping[str, np.ndarray]

_ACTIVATIONS: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
    "gelu": tf.nn.gelu,
    "gelu_new": partial(tf.nn.gelu, approximate=True),
    "gelu_pytorch_tanh": partial(tf.nn.gelu, approximate=True),
    "relu": tf.nn.relu,
    "silu": lambda x: x * tf.sigmoid(x),
    "swish": lambda x: x * tf.sigmoid(x),
}


def _frozen(layer: keras.Layer, values: np.ndarray) -> keras.Variable:
    return layer.add_weight(values.shape, lambda shape, dtype: values, trainable=False)


class Projection(keras.Layer):
    """One or more pretrained projections of the same input, side by side."""

    def __init__(self, weights: Weights, *names: str) -> None:
        super().__init__(dtype="float32")
        self.kernel = _frozen(self, np.hstack([weights[f"{name}.weight"].T for name in names]))
        self.bias = _frozen(self, np.hstack([weights[f"{name}.bias"] for name in names]))

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return tf.nn.bias_add(tf.matmul(x, self.kernel), self.bias)


class LayerNorm(keras.Layer):
    def __init__(self, weights: Weights, name: str, epsilon: float) -> None:
        super().__init__(dtype="float32")
        self.scale = _frozen(self, weights[f"{name}.LayerNorm.weight"])
        self.bias = _frozen(self, weights[f"{name}.LayerNorm.bias"])
        self.epsilon = epsilon

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x -= tf.reduce_mean(x, -1, keepdims=True)
        x *= tf.math.rsqrt(tf.reduce_mean(tf.square(x), -1, keepdims=True) + self.epsilon)
        return tf.nn.bias_add(x * self.scale, self.bias)


class TransformerBlock(keras.Layer):
    def __init__(self, weights: Weights, name: str, config: BertConfig) -> None:
        super().__init__(dtype="float32")
        parts = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
        self.query_key_value = Projection(weights, *parts)
        self.mix_heads = Projection(weights, f"{name}.attention.output.dense")
        self.attention_norm = LayerNorm(weights, f"{name}.attention.output", config.layer_norm_eps)
        self.expand = Projection(weights, f"{name}.intermediate.dense")
        self.activation = _ACTIVATIONS[config.hidden_act]
        self.contract = Projection(weights, f"{name}.output.dense")
        self.output_norm = LayerNorm(weights, f"{name}.output", config.layer_norm_eps)
        self.heads = config.num_attention_heads

    def call(
        self, x: tf.Tensor, to_rows: tf.Tensor, to_packed: tf.Tensor, penalty: tf.Tensor
    ) -> tf.Tensor:
        width = x.shape[-1]
        head_width = width // self.heads
        projected = tf.reshape(self.query_key_value(x), [-1, head_width])
        # [B, heads, T, head_width] each
        query, key, value = (tf.gather(projected, to_rows + n * self.heads) for n in range(3))
        scores = tf.matmul(query, key, transpose_b=True) * head_width**-0.5 + penalty
        attended = tf.reshape(tf.matmul(tf.nn.softmax(scores), value), [-1, head_width])
        attended = tf.reshape(tf.gather(attended, to_packed), [-1, width])
        x = self.attention_norm(x + self.mix_heads(attended))
        return self.output_norm(x + self.contract(self.activation(self.expand(x))))


class Bert(keras.Model):
    """Ids [B, T] and a boolean mask [B, T] to the states of the unmasked tokens, [tokens, D]."""

    def __init__(self, config: BertConfig, weights: Weights) -> None:
        super().__init__(dtype="float32")
        first_segment = weights["embeddings.token_type_embeddings.weight"][0]
        self.words = _frozen(self, weights["embeddings.word_embeddings.weight"])
        self.positions = _frozen(
            self, weights["embeddings.position_embeddings.weight"] + first_segment
        )
        self.norm = LayerNorm(weights, "embeddings", config.layer_norm_eps)
        self.blocks = [
            TransformerBlock(weights, f"encoder.layer.{number}", config)
            for number in range(config.num_hidden_layers)
        ]
        self.heads = config.num_attention_heads
        # As JSON, since Keras would track a dict for layers and weights.
        shapes = {name: values.shape for name, values in weights.items()}
        self._architecture = json.dumps({"config": config.model_dump(), "shapes": shapes})

    def get_config(self) -> dict[str, Any]:
        return json.loads(self._architecture)

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        """The same architecture, with zeros for weights."""
        zeros = {name: np.zeros(shape, np.float32) for name, shape in config["shapes"].items()}
        return cls(BertConfig(**config["config"]), zeros)

    def token_states(self, ids: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        """Ids and mask [B, T] to states [B, T, D], zero at padding. No special token is added."""
        present, dimensions = tf.cast(mask, tf.bool), self.words.shape[1]
        attended = present | ~tf.reduce_any(present)  # Attention needs some token to look at.
        states = tf.stop_gradient(self(tf.cast(ids, tf.int32), attended))
        shape = tf.concat([tf.shape(present, tf.int64), [dimensions]], 0)
        padded = tf.scatter_nd(tf.where(attended), states, shape)
        padded *= tf.cast(present, tf.float32)[..., None]
        return tf.ensure_shape(padded, [*present.shape, dimensions])

    def call(self, ids: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
        places = tf.cast(tf.where(present), tf.int32)  # [tokens, 2]
        row, position = places[:, :1], places[:, 1:]
        head = tf.range(self.heads)
        # One gather both pads and splits the heads; another undoes both. Padding reads token 0.
        token = tf.scatter_nd(places, tf.range(tf.shape(places)[0]), tf.shape(ids))
        to_rows = token[:, None, :] * (3 * self.heads) + head[:, None]  # [B, heads, T]
        to_packed = (row * self.heads + head) * tf.shape(ids)[1] + position  # [tokens, heads]
        penalty = tf.where(present, 0.0, -1e9)[:, None, None, :]

        x = tf.gather(self.words.value, tf.gather_nd(ids, places))
        x = self.norm(x + tf.gather(self.positions.value, position[:, 0]))
        for block in self.blocks:
            x = block(x, to_rows, to_packed, penalty)
        return x
