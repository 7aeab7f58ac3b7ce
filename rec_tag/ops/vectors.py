"""Comparing embeddings. Arrays and tensors go in, and tensors come out."""

import numpy as np
import tensorflow as tf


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
