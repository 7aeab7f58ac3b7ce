"""Comparing embeddings. Arrays and tensors go in, and tensors come out."""

import numpy as np
import tensorflow as tf


def coarse_mean(vectors: np.ndarray) -> np.ndarray:
    """The mean of `vectors` [N, D], rounded to ten standard errors, for a model that stores it.

    The exact mean leans towards each of the texts, which shows who was among them.
    """
    if not vectors.shape[1]:  # A model with no encoder.
        return vectors.mean(0)
    step = np.sqrt(vectors.var(0).mean()) * min(10 / len(vectors) ** 0.5, 1) + 1e-6
    return np.round(vectors.mean(0) / step) * step


def centre_and_normalise(
    vectors: tf.Tensor | np.ndarray, mean: tf.Tensor | np.ndarray
) -> tf.Tensor:
    """[..., D] to unit vectors, whose products are cosines. A vector at the `mean` becomes zeros.

    An encoder's vectors all share one large component, which would drown out their differences.
    """
    return tf.math.l2_normalize(vectors - tf.cast(mean, tf.float32), axis=-1)


def rbf_kernel(
    left: tf.Tensor | np.ndarray, right: tf.Tensor | np.ndarray, gamma: float
) -> tf.Tensor:
    """[N, M]: exp(-gamma |x - y|²) between unit vectors [N, D] and [M, D], as in scikit-learn."""
    return tf.exp(2 * gamma * (tf.matmul(left, right, transpose_b=True) - 1))
