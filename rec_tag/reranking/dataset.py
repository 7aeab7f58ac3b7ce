"""A reranker's data: lists of candidates, and which of them are right."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rec_tag.lazy import tf

SAMPLED_ROWS = 2000
MIN_DEVIATION = 0.05  # So that a feature that barely varies is not blown up.

type Inputs = dict[str, tf.Tensor]


class Examples(NamedTuple):
    """N lists of C candidates."""

    features: np.ndarray  # [N, C, F], in float32 or float16.
    priors: np.ndarray  # [N, C] float32: the logits that a reranker starts from, and corrects.
    present: np.ndarray  # [N, C] bool; False at padding.
    targets: np.ndarray  # [N, C], from 0 to 1.


class FeatureStatistics(NamedTuple):
    """Of each feature, [F]."""

    mean: np.ndarray
    variance: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray


def reranker_inputs(features: tf.Tensor, priors: tf.Tensor, present: tf.Tensor) -> Inputs:
    """What a reranker is called on. The arguments are as in `Examples`."""
    inputs = {"features": features, "priors": priors, "present": present}
    return {name: tf.cast(values, tf.float32) for name, values in inputs.items()}


class RerankerDataset:
    def __init__(self, parts: Sequence[Examples]) -> None:
        whole = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        # tf.data would copy a constant into its graph; a variable it only refers to.
        with tf.device("CPU"):
            self.variables = [tf.Variable(array, trainable=False) for array in whole]

    def __len__(self) -> int:
        return self.variables[0].shape[0]

    def take(self, rows: tf.Tensor | np.ndarray) -> tuple[Inputs, tf.Tensor]:
        """The reranker's inputs, and its targets."""
        features, priors, present, targets = (tf.gather(part, rows) for part in self.variables)
        return reranker_inputs(features, priors, present), tf.cast(targets, tf.float32)

    def sample(self, size: int) -> np.ndarray:
        """Up to `size` evenly spread rows."""
        return np.arange(0, len(self), -(-len(self) // size))

    def statistics(self) -> FeatureStatistics:
        inputs, _ = self.take(self.sample(SAMPLED_ROWS))
        features = inputs["features"].numpy()[inputs["present"].numpy() > 0]
        mean, variance = features.mean(0, np.float64), features.var(0, np.float64)
        return FeatureStatistics(
            mean, variance + MIN_DEVIATION**2, features.min(0), features.max(0)
        )
