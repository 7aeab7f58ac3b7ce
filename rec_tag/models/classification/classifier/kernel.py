"""Features under which ridge regression is kernel ridge regression on the texts' vectors.

They are the Nyström approximation of an RBF kernel, beside the vector itself.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import tensorflow as tf
from scipy import linalg, sparse
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from rec_tag.contracts import Arrays
from rec_tag.models.parts.linear_map import LinearMap
from rec_tag.ops.frozen import FrozenArray, round_to_half
from rec_tag.ops.vectors import centre_and_normalise, rbf_kernel

GAMMA = 1.0
LINEAR_SCALE = 0.5  # Of the vector, beside kernel features of length 1 at most.
# Added to the diagonal before the kernel is inverted. Without it, landmarks that are alike give
# weights so large that float32 rounding, which varies with the batch, shows in the results.
JITTER = 0.01
MIN_LANDMARKS, MAX_LANDMARKS = 256, 2048  # Between them, as many as make 1 GB of features.
TEXTS_PER_LANDMARK = 3  # At least, so that the saved model holds no single text's vector.
_CLUSTERED_TEXTS, _ITERATIONS, _NEIGHBOURS = 20_000, 4, 6
_ROWS_AT_ONCE = 4096


def find_landmarks(vectors: np.ndarray, rng: np.random.Generator) -> Arrays:
    """The vectors' `mean`, and `landmarks`: k-means centres, or mixtures for small clusters."""
    mean = vectors.mean(0)
    count = np.clip(2**28 // len(vectors), MIN_LANDMARKS, MAX_LANDMARKS)
    sample = vectors[rng.permutation(len(vectors))[:_CLUSTERED_TEXTS]]
    # Copies of a text may differ by rounding, which leaves their signs the same.
    _, distinct = np.unique(np.packbits(sample > mean, axis=1), return_index=True, axis=0)
    points = centre_and_normalise(sample[np.sort(distinct)], mean).numpy()
    landmarks, rows = points[:count], np.arange(len(points))
    for _ in range(_ITERATIONS):
        nearest = (points @ landmarks.T).argmax(1)
        members = sparse.csr_array((np.ones(len(rows), np.float32), (nearest, rows)))
        landmarks = normalize(members @ points)
    small = members.sum(1) < TEXTS_PER_LANDMARK
    # Where there is room, two mixtures of neighbours do as well as a text's own vector would.
    centres = np.vstack([landmarks[small]] * 2)[: count - np.count_nonzero(~small)]
    landmarks = np.vstack([landmarks[~small], _mixtures(centres, points, rng)])
    return {"mean": mean, "landmarks": round_to_half(normalize(landmarks))}


def _mixtures(centres: np.ndarray, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each centre, the sum of its nearest point and a random few of the next nearest."""
    nearest = tf.math.top_k(centres @ points.T, min(_NEIGHBOURS, len(points))).indices.numpy()
    nearest[:, 1:] = rng.permuted(nearest[:, 1:], axis=1)
    return points[nearest[:, :TEXTS_PER_LANDMARK]].sum(1)


class KernelFeatures:
    """For training. A model of these features is exported as a `KernelLayer`."""

    def __init__(self, mean: np.ndarray, landmarks: np.ndarray) -> None:
        self.mean, self.landmarks = mean, landmarks
        kernel = rbf_kernel(landmarks, landmarks, GAMMA).numpy() + JITTER * np.eye(len(landmarks))
        self.whitening = linalg.inv(linalg.cholesky(kernel)).astype(np.float32)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """[N, D] to [N, landmarks + D]."""
        features = np.empty((len(vectors), sum(self.landmarks.shape)), np.float32)
        for rows in gen_batches(len(vectors), _ROWS_AT_ONCE):
            units = centre_and_normalise(vectors[rows], self.mean).numpy()
            kernel = rbf_kernel(units, self.landmarks, GAMMA).numpy() @ self.whitening
            features[rows] = np.hstack([kernel, LINEAR_SCALE * units])
        return features

    def cosines_to(self, vectors: np.ndarray) -> LinearMap:
        """The map whose scores are the cosines to `vectors` [C, D], less their mean."""
        units = centre_and_normalise(vectors, self.mean).numpy()
        weights = np.pad(
            (units - units.mean(0)).T / LINEAR_SCALE, [(len(self.landmarks), 0), (0, 0)]
        )
        return LinearMap(weights, np.zeros(len(vectors)))

    def layer(self, fitted: LinearMap) -> KernelLayer:
        """A model of these features in the graph, with the whitening folded into its weights."""
        kernel, linear = np.split(fitted.weights, [len(self.landmarks)])
        used = slice(None if kernel.any() else 0)
        weights = np.vstack([(self.whitening @ kernel)[used], LINEAR_SCALE * linear])
        return KernelLayer(self.mean, self.landmarks[used], replace(fitted, weights=weights))


class KernelLayer:
    """Vectors [B, D] to scores [B, C], by a linear map of the raw kernel and unit vector."""

    def __init__(self, mean: np.ndarray, landmarks: np.ndarray, fitted: LinearMap) -> None:
        self.mean, self.landmarks = FrozenArray(mean), FrozenArray(landmarks)
        self.weights, self.bias = FrozenArray(fitted.weights), FrozenArray(fitted.bias)

    def __call__(self, vectors: tf.Tensor) -> tf.Tensor:
        units = centre_and_normalise(vectors, self.mean.all)
        features = tf.concat([rbf_kernel(units, self.landmarks.all, GAMMA), units], axis=1)
        return features @ self.weights.all + self.bias.all
