"""Layers from token ids [B, T] to vectors [B, T, D]. Id 0 pads, and its vector is all zeros."""

from typing import Any, Self

import keras
import tensorflow as tf

from rec_tag.encoders.transformer import Transformer


class _TokenLayer(keras.layers.Layer):
    def __init__(self, dimensions: int, mask_zero: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.dimensions = dimensions
        self.mask_zero = mask_zero

    def compute_mask(self, ids: Any, previous_mask: Any = None) -> Any:
        return keras.ops.not_equal(ids, 0) if self.mask_zero else None

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*shape, self.dimensions)


@keras.saving.register_keras_serializable("rec_tag")
class TokenEmbedding(_TokenLayer):
    """A table whose first rows are trained and whose others are frozen.

    Adam updates every row of a table at every step, so rows that training never sees stay out.
    """

    def __init__(self, trained_rows: int, frozen_rows: int, dimensions: int, **kwargs: Any) -> None:
        super().__init__(dimensions, **kwargs)
        self.trained = self.add_weight((trained_rows, dimensions), "zeros", name="trained")
        self.frozen = self.add_weight(
            (frozen_rows, dimensions), "zeros", trainable=False, name="frozen"
        )

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        rows = self.trained.shape[0]
        vectors = tf.gather(self.trained, tf.minimum(ids, rows - 1))
        if self.frozen.shape[0]:
            frozen = tf.gather(self.frozen, tf.maximum(ids - rows, 0))
            vectors = tf.where(ids[..., None] < rows, vectors, frozen)
        return vectors * tf.cast(ids[..., None] > 0, vectors.dtype)


@keras.saving.register_keras_serializable("rec_tag")
class EncoderStates(_TokenLayer):
    """A frozen encoder's token vectors. Ids are the encoder's own plus one."""

    def __init__(self, transformer: Transformer, **kwargs: Any) -> None:
        super().__init__(transformer.width, **kwargs)
        self.transformer = transformer

    def build(self, shape: tuple[int | None, ...]) -> None:
        """The encoder made its weights when it was created."""

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        rows = tf.reshape(ids, [-1, tf.shape(ids)[-1]])
        states = self.transformer.token_states(tf.maximum(rows - 1, 0), rows > 0)
        states = tf.reshape(states, tf.concat([tf.shape(ids), [self.dimensions]], 0))
        return tf.ensure_shape(states, [*ids.shape, self.dimensions])

    def get_config(self) -> dict[str, Any]:
        own = {"mask_zero": self.mask_zero, "bert": self.transformer.get_config()}
        return {**super().get_config(), **own}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        others = {name: value for name, value in config.items() if name != "bert"}
        return cls(Transformer.from_config(config["bert"]), **others)
