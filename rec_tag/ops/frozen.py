"""Large arrays in the graph."""

from typing import Self

import numpy as np
import tensorflow as tf


def round_to_half(values: np.ndarray) -> np.ndarray:
    """float32 with float16's three digits. A SavedModel stores such an array in half the space."""
    limit = np.finfo(np.float16).max
    return np.clip(values, -limit, limit).astype(np.float16).astype(np.float32)


class FrozenArray:
    """An array in a variable, because graph constants stop at 2 GB."""

    def __init__(self, values: np.ndarray, dtype: type = np.float32) -> None:
        self.variable = tf.Variable(np.asarray(values, dtype), trainable=False)

    @classmethod
    def of_variable(cls, variable: tf.Variable) -> Self:
        """Reads an existing variable, and so sees whatever is assigned to it later."""
        array = cls.__new__(cls)
        array.variable = variable
        return array

    @property
    def all(self) -> tf.Tensor:
        return tf.convert_to_tensor(self.variable)

    def __len__(self) -> int:
        return self.variable.shape[0]

    def __getitem__(self, places: tf.Tensor) -> tf.Tensor:
        # Gathering from the variable itself would make TensorFlow copy it on every later read.
        return tf.gather(self.all, places)
