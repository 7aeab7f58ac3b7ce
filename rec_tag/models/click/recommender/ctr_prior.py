"""A prior on a title's click-through rate, from the titles that are like it."""

from __future__ import annotations

import numpy as np

from rec_tag import ops
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.lazy import tf

MAX_LANDMARKS = 4096
GAMMA = 2.0  # Of the RBF kernel between a title and the landmarks.
DAMPING = 0.75  # Without it, the few items that were shown most would decide for all.
SHRINKAGE = 0.3  # Towards the mean click rate, as a share of a typical smoothed count.


class CtrPrior:
    """The log of clicks over expected clicks among similar titles, in standard deviations.

    It needs nothing but the title, so it also ranks news that nobody has seen yet.
    """

    def __init__(self, impressions: ClickLog, titles: np.ndarray) -> None:
        """`titles` has a vector for each of the log's items."""
        impressions = impressions.take(np.flatnonzero(impressions.rankable()))
        shown, lengths = impressions.candidates.flat(), impressions.candidates.lengths
        clicks = np.bincount(shown, impressions.clicked.flat())
        # What an item would have got if users picked at random from what they were shown.
        expected = np.bincount(shown, np.repeat(impressions.count(1) / lengths, lengths))
        rows = np.argsort(-expected, kind="stable")[
            : min(MAX_LANDMARKS, np.count_nonzero(expected))
        ]
        counts = np.column_stack([clicks, expected])[rows] / (1 + expected[rows, None]) ** DAMPING

        landmarks = tf.math.l2_normalize(titles[rows], axis=1)
        self.landmarks = tf.Variable(landmarks, trainable=False)
        self.counts = tf.Variable(counts.astype(np.float32), trainable=False)
        self.shrinkage = SHRINKAGE * float(np.mean(self._smoothed_counts(landmarks)[:, 1]))
        self.deviation = 1.0
        self.deviation = max(float(np.std(self(landmarks))), 1e-3)

    def __call__(self, titles: tf.Tensor) -> tf.Tensor:
        """Vectors of unit length [N, D] to [N]."""
        clicks, expected = tf.unstack(self._smoothed_counts(titles) + self.shrinkage, axis=1)
        return tf.math.log(clicks / expected) / self.deviation

    def _smoothed_counts(self, titles: tf.Tensor) -> tf.Tensor:
        return ops.rbf_kernel(titles, self.landmarks, GAMMA) @ self.counts
