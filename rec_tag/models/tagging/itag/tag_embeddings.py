"""Vectors for tags, from the embedding of the words in their names."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf


def tag_vectors(
    embedding: keras.layers.Layer,
    name_tokens: Sequence[Sequence[int]],
    any_input: keras.KerasTensor,
) -> keras.KerasTensor:
    """[tags + 1, D]: the mean over the token ids that spell a tag, plus a row of its own.

    The last is the end symbol's. A functional model can only reach what follows from `any_input`.
    """
    tokens = FixedTokens(np.concatenate(name_tokens))(any_input)
    return MeanByTag(list(map(len, name_tokens)))(embedding(tokens))


@keras.saving.register_keras_serializable("rec_tag")
class FixedTokens(keras.layers.Layer):
    def __init__(self, ids: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.ids = np.asarray(ids, np.int32)

    def call(self, _: tf.Tensor) -> tf.Tensor:
        return tf.constant(self.ids[:, None])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "ids": self.ids.tolist()}


@keras.saving.register_keras_serializable("rec_tag")
class MeanByTag(keras.layers.Layer):
    def __init__(self, lengths: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.lengths = np.asarray(lengths)

    def build(self, words_shape: tuple) -> None:
        self.own_rows = self.add_weight((len(self.lengths) + 1, words_shape[-1]), "zeros")

    def call(self, words: tf.Tensor) -> tf.Tensor:
        tags = np.repeat(np.arange(len(self.lengths)), self.lengths)
        means = tf.math.unsorted_segment_mean(words[:, 0], tags, len(self.lengths) + 1)
        return means + self.own_rows

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "lengths": self.lengths.tolist()}
