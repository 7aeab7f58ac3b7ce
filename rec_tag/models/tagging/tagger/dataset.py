"""The reranker's data: each text's candidates, and which of them are right."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.contracts import Context, RowStep
from rec_tag.models.tagging.tagger.candidates import CandidateGenerator
from rec_tag.text.batches import map_by_length, text_lengths

from rec_tag.text.words import Words

_SAMPLED_ROWS = 2000
_EAGER_ROWS = 512


class Examples(NamedTuple):
    features: np.ndarray  # [N, C, F]
    fused_scores: np.ndarray  # [N, C]
    targets: np.ndarray  # [N, C]


class FeatureStatistics(NamedTuple):
    """Of each feature, [F]."""

    mean: np.ndarray
    variance: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray


def map_shared(
    context: Context, step: RowStep, texts: np.ndarray, label: str, rows: int = 64
) -> list[np.ndarray]:
    """`map_by_length`, with the texts shared among the workers."""

    def share(mine: np.ndarray) -> list[np.ndarray]:
        return map_by_length(lambda some: step(mine[some]), text_lengths(texts[mine]), label, rows)

    return context.shared(share, len(texts))


def gather_examples(
    context: Context,
    generator: CandidateGenerator,
    texts: np.ndarray,
    vectors: np.ndarray,
    labels: sparse.csr_array,
) -> Examples:
    """It runs eagerly on large batches, because tracing each fold's graph would take longer."""

    def generate(rows: np.ndarray) -> list[np.ndarray]:
        found = generator(Words(tf.constant(texts[rows], tf.string)), tf.constant(vectors[rows]))
        tags, fused_scores, features = (part.numpy() for part in found)
        targets = labels[np.repeat(rows, tags.shape[1]), np.maximum(tags, 0).ravel()]
        return [features, fused_scores, targets.reshape(tags.shape) * (tags >= 0)]

    return Examples(*map_shared(context, generate, texts, "Gathering candidates", _EAGER_ROWS))


class RerankerDataset:
    def __init__(self, parts: Sequence[Examples]) -> None:
        whole = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        # tf.data would copy a constant into its graph; a variable it only refers to.
        with tf.device("CPU"):
            self.variables = [tf.Variable(array, trainable=False) for array in whole]

    def __len__(self) -> int:
        return self.variables[0].shape[0]

    def take(self, rows: tf.Tensor | np.ndarray) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
        """The reranker's inputs, and its targets."""
        features, fused_scores, targets = (tf.gather(part, rows) for part in self.variables)
        return {"features": features, "fused_scores": fused_scores}, targets

    def sample(self, size: int) -> np.ndarray:
        """Up to `size` evenly spread rows."""
        return np.arange(0, len(self), -(-len(self) // size))

    def statistics(self) -> FeatureStatistics:
        """The variance has a floor, so that a feature that barely varies is not blown up."""
        inputs, _ = self.take(self.sample(_SAMPLED_ROWS))
        features = inputs["features"].numpy()[inputs["fused_scores"].numpy() > 0]
        mean, variance = features.mean(0, np.float64), features.var(0, np.float64)
        return FeatureStatistics(mean, variance + 0.05**2, features.min(0), features.max(0))
