"""Features under which ridge regression is kernel ridge regression on an encoder's vectors.

The kernel is the arc-cosine kernel of Cho and Saul (2009), approximated along random orthogonal
directions (Yu et al. 2016). Landmarks among the training texts would need fewer features, but a
saved model would then give those texts away.
"""

from typing import Self

import numpy as np
import tensorflow as tf
from sklearn.utils import gen_batches

from rec_tag.ops.frozen import FrozenArray, round_to_half
from rec_tag.ops.vectors import centre_and_normalise, coarse_mean

MIN_DIRECTIONS, MAX_DIRECTIONS = 256, 4096  # Between them, as many as make 1 GB of features.
LINEAR_SCALE = 0.5**0.5  # Of the unit vector, beside random features of about that length.
_MEAN_SIZE = (2 / np.pi) ** 0.5  # Of a standard normal value.
_ROWS_AT_ONCE = 4096


class KernelFeatures:
    """Vectors to features: the centred unit vector, and the size of its random projections."""

    def __init__(self, mean: np.ndarray, directions: np.ndarray) -> None:
        self.mean, self.directions = FrozenArray(mean), FrozenArray(directions)
        self.size = sum(directions.shape)

    @classmethod
    def fit(cls, vectors: np.ndarray, rng: np.random.Generator, most: int = MAX_DIRECTIONS) -> Self:
        """Of the `vectors` [N, D], only their number and their rough mean are used."""
        rows, width = vectors.shape
        count = min(max(2**28 // rows, MIN_DIRECTIONS), most)
        blocks, _ = np.linalg.qr(rng.normal(size=(-(-count // width), width, width)))
        return cls(
            coarse_mean(vectors), round_to_half(np.hstack([*blocks])[:, :count] * width**0.5)
        )

    def __call__(self, vectors: tf.Tensor | np.ndarray) -> tf.Tensor:
        """[B, D] to [B, size], in ops that can be exported."""
        units, count = centre_and_normalise(vectors, self.mean.all), self.size - len(self.mean)
        sizes = tf.abs(units @ self.directions.all) - _MEAN_SIZE
        return tf.concat([LINEAR_SCALE * units, (2 / count) ** 0.5 * sizes], axis=1)

    def matrix(self, vectors: np.ndarray) -> np.ndarray:
        """The same for many vectors."""
        features = np.empty((len(vectors), self.size), np.float32)
        for rows in gen_batches(len(vectors), _ROWS_AT_ONCE):
            features[rows] = self(vectors[rows])
        return features

    def from_unit_weights(self, weights: np.ndarray) -> np.ndarray:
        """[D, outputs] on the centred unit vector, as [size, outputs] on the features."""
        return np.pad(weights / LINEAR_SCALE, [(0, self.size - len(weights)), (0, 0)])


class KernelLayer:
    """Vectors [B, D] to scores [B, outputs], from `weights` on the kernel's features."""

    def __init__(
        self, kernel: KernelFeatures, weights: np.ndarray, bias: np.ndarray | float = 0.0
    ) -> None:
        self.kernel = kernel
        self.weights, self.bias = FrozenArray(round_to_half(weights)), FrozenArray(np.asarray(bias))

    def __call__(self, vectors: tf.Tensor) -> tf.Tensor:
        return self.kernel(vectors) @ self.weights.all + self.bias.all
