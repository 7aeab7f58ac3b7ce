"""Shortlists beside the truth, for a reranker to learn from."""

from __future__ import annotations

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.contracts import Context
from rec_tag.models.tagging.tagger.candidates import CandidateGenerator
from rec_tag.text.batches import map_by_length, text_lengths


class RerankerDataset:
    def __init__(self, features: np.ndarray, support: np.ndarray, targets: np.ndarray) -> None:
        # tf.data would copy a constant into its graph; a variable it only refers to.
        with tf.device("CPU"):
            self.features, self.support, self.targets = (
                tf.Variable(part, trainable=False) for part in (features, support, targets)
            )
        self._sample = features[:2000][support[:2000] > 0]

    @classmethod
    def of(
        cls,
        context: Context,
        panel: CandidateGenerator,
        texts: np.ndarray,
        labels: sparse.csr_array,
        own: np.ndarray | None = None,
    ) -> RerankerDataset:
        """`own` gives the rows of the texts in the panel's Memory, if they are in it."""
        vectors = panel.vectors(context, texts)
        own = np.full(len(texts), -1) if own is None else own

        def describe(rows: np.ndarray) -> list[np.ndarray]:
            inputs = tf.constant(texts[rows]), vectors[rows], own[rows].astype(np.int32)
            tags, support, features = (part.numpy() for part in panel.shortlist(*inputs))
            targets = labels[np.repeat(rows, tags.shape[1]), np.maximum(tags, 0).ravel()]
            return [features, support, targets.reshape(tags.shape) * (tags >= 0)]

        return cls(*map_by_length(describe, text_lengths(texts), "Gathering candidates"))

    def __len__(self) -> int:
        return self.support.shape[0]

    def take(self, rows: tf.Tensor | np.ndarray) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
        """The reranker's inputs, and its targets."""
        features, support, targets = (
            tf.gather(part, rows) for part in (self.features, self.support, self.targets)
        )
        return {"features": features, "support": support}, targets

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each feature's mean and variance. One that barely varies here is not blown up."""
        count = max(len(self._sample), 1)
        mean = self._sample.sum(0, np.float64) / count
        return mean, ((self._sample - mean) ** 2).sum(0) / count + 0.05**2
