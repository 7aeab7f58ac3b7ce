"""The reranker's data: each text's candidates, and which of them are right."""

from __future__ import annotations

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.contracts import Context
from rec_tag.models.tagging.tagger.candidates import CandidateGenerator
from rec_tag.text.batches import map_by_length, text_lengths


class RerankerDataset:
    def __init__(self, features: np.ndarray, fused_scores: np.ndarray, targets: np.ndarray) -> None:
        # tf.data would copy a constant into its graph; a variable it only refers to.
        with tf.device("CPU"):
            self.features, self.fused_scores, self.targets = (
                tf.Variable(part, trainable=False) for part in (features, fused_scores, targets)
            )
        self._sample = features[:2000][fused_scores[:2000] > 0]

    @classmethod
    def of(
        cls,
        context: Context,
        generator: CandidateGenerator,
        texts: np.ndarray,
        labels: sparse.csr_array,
        left_out_rows: np.ndarray | None = None,
    ) -> RerankerDataset:
        """`left_out_rows` gives the texts' rows in the training index, if they are in it."""
        vectors = generator.vectors(context, texts)
        left_out_rows = np.full(len(texts), -1) if left_out_rows is None else left_out_rows

        def generate(rows: np.ndarray) -> list[np.ndarray]:
            inputs = tf.constant(texts[rows]), vectors[rows], left_out_rows[rows].astype(np.int32)
            tags, fused_scores, features = (part.numpy() for part in generator.generate(*inputs))
            targets = labels[np.repeat(rows, tags.shape[1]), np.maximum(tags, 0).ravel()]
            return [features, fused_scores, targets.reshape(tags.shape) * (tags >= 0)]

        return cls(*map_by_length(generate, text_lengths(texts), "Gathering candidates"))

    def __len__(self) -> int:
        return self.fused_scores.shape[0]

    def take(self, rows: tf.Tensor | np.ndarray) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
        """The reranker's inputs, and its targets."""
        features, fused_scores, targets = (
            tf.gather(part, rows) for part in (self.features, self.fused_scores, self.targets)
        )
        return {"features": features, "fused_scores": fused_scores}, targets

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each feature's mean and variance. One that barely varies here is not blown up."""
        count = max(len(self._sample), 1)
        mean = self._sample.sum(0, np.float64) / count
        return mean, ((self._sample - mean) ** 2).sum(0) / count + 0.05**2
