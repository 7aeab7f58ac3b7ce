"""The one transformer that runs every architecture, and a trainable copy of its top layers."""

import json
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from rec_tag.encoders.blocks import (
    LayerNorm,
    Packer,
    Packing,
    PoolingHead,
    TransformerBlock,
    Weights,
    pretrained,
)
from rec_tag.encoders.checkpoints import POSITIONS, SEGMENTS, WORD_SCALES, WORDS, TransformerConfig

Architecture = dict[str, Any]  # A config and the shapes of the weights, as JSON holds them.


class Transformer(keras.Model):
    """Frozen. Ids [B, T] and a boolean mask [B, T] to a vector a row."""

    def __init__(self, config: TransformerConfig, weights: Weights) -> None:
        super().__init__(dtype="float32")
        first_segment = weights[SEGMENTS][0] if SEGMENTS in weights else np.float32(0)
        self.words = pretrained(self, weights[WORDS])
        self.positions = pretrained(self, weights[POSITIONS] + first_segment)
        self.word_scales = (
            pretrained(self, weights[WORD_SCALES]) if WORD_SCALES in weights else None
        )
        self.norm = keras.layers.Identity()
        if config.num_hidden_layers:  # In a plain mean, a vector's length is its token's weight.
            self.norm = LayerNorm(weights, "embeddings", config.layer_norm_eps)
        self.blocks = [
            TransformerBlock(config, weights, number) for number in range(config.num_hidden_layers)
        ]
        self.packer, self.head = Packer(config, weights), PoolingHead(config, weights)
        self.width: int = self.words.shape[1]
        # As JSON, since Keras would track a dict for layers and weights.
        shapes = {name: values.shape for name, values in weights.items()}
        self._architecture = json.dumps({"config": config.model_dump(), "shapes": shapes})
        self.built = True

    def get_config(self) -> Architecture:
        return json.loads(self._architecture)

    @classmethod
    def from_config(cls, config: Architecture, custom_objects: Any = None) -> Self:
        """The same architecture, with zeros for weights."""
        return cls(*_blank(config))

    def call(self, ids: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
        packing = self.packer.pack(present)
        return self.head.pool(self._packed_states(ids, packing, None), packing)

    def token_states(self, ids: tf.Tensor, mask: tf.Tensor, depth: int | None = None) -> tf.Tensor:
        """Ids and mask [B, T] to states [B, T, D], zero at padding. No special token is added.

        They are those after the last layer, or after the first `depth` layers.
        """
        present = tf.cast(mask, tf.bool)
        packing = self.packer.pack(present | ~tf.reduce_any(present))  # Attention needs a token.
        states = tf.stop_gradient(self._packed_states(tf.cast(ids, tf.int32), packing, depth))
        shape = tf.concat([tf.shape(present), [self.width]], 0)
        padded = tf.scatter_nd(packing.places, states, shape)
        padded *= tf.cast(present, tf.float32)[..., None]
        return tf.ensure_shape(padded, [*present.shape, self.width])

    def word_vectors(self, ids: tf.Tensor) -> tf.Tensor:
        vectors = tf.gather(self.words.value, ids)
        if self.word_scales is None:
            return vectors
        return tf.cast(vectors, tf.float32) * tf.gather(self.word_scales.value, ids)

    def top_layers(self, count: int, dropout: float) -> TopLayers:
        """A copy to train, since these weights are shared by all who load the encoder."""
        top = TopLayers(self.get_config(), count, dropout, name="top_layers")
        copies: list[keras.Layer] = [*top.blocks, top.packer, top.head]
        originals: list[keras.Layer] = [*self.blocks, self.packer, self.head]
        for copy, original in zip(reversed(copies), reversed(originals), strict=False):
            copy.set_weights(original.get_weights())
        return top

    def _packed_states(self, ids: tf.Tensor, packing: Packing, depth: int | None) -> tf.Tensor:
        x = self.word_vectors(tf.gather_nd(ids, packing.places))
        x = self.norm(x + tf.gather(self.positions.value, packing.places[:, 1]))
        for block in self.blocks[:depth]:
            x = block(x, packing)
        return x


@keras.saving.register_keras_serializable("rec_tag")
class TopLayers(keras.Layer):
    """The states below them [B, T, D], zero at padding, to a vector a row."""

    def __init__(
        self, architecture: Architecture, count: int, dropout: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        config, weights = _blank(architecture)
        numbers = range(config.num_hidden_layers - count, config.num_hidden_layers)
        self.blocks = [TransformerBlock(config, weights, number, dropout) for number in numbers]
        self.packer, self.head = Packer(config, weights), PoolingHead(config, weights)
        self._arguments = json.dumps(
            {"architecture": architecture, "count": count, "dropout": dropout}
        )

    def build(self, shape: tuple[int | None, ...]) -> None:
        """The layers made their weights when they were created."""

    def call(self, states: tf.Tensor, training: bool = False) -> tf.Tensor:
        packing = self.packer.pack(tf.reduce_any(states != 0, axis=2))
        x = tf.gather_nd(states, packing.places)
        for block in self.blocks:
            x = block(x, packing, training=training)
        return tf.ensure_shape(self.head.pool(x, packing), [None, self.head.dimensions])

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return shape[0], self.head.dimensions

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **json.loads(self._arguments)}


def _blank(architecture: Architecture) -> tuple[TransformerConfig, Weights]:
    shapes = architecture["shapes"]
    zeros: dict[str, np.ndarray] = {n: np.zeros(shape, np.float32) for n, shape in shapes.items()}
    if WORD_SCALES in shapes:
        zeros[WORDS] = np.zeros(shapes[WORDS], np.int8)
    return TransformerConfig(**architecture["config"]), zeros
