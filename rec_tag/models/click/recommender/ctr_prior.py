"""How much a title draws clicks from anyone, judged by the titles that are like it."""

from __future__ import annotations

import numpy as np

from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.lazy import tf

MAX_ANCHORS = 4096
SHARPNESS = 4.0  # How quickly an anchor's say falls with its cosine to the title.
DAMPING = 0.75  # Without it, the few items that were shown most would decide for all.
SHRINKAGE = 0.3  # Towards average appeal, as a share of the usual evidence.


class CtrPrior:
    """The log of clicks over expected clicks among similar titles, in standard deviations.

    It needs nothing but the title, so it also ranks news that nobody has seen yet.
    """

    def __init__(self, log: ClickLog, titles: np.ndarray) -> None:
        """`titles` has a vector of unit length for each of the log's items."""
        log = log.take(np.flatnonzero(log.rankable()))
        shown, lengths = log.candidates.flat(), log.candidates.lengths
        clicks = np.bincount(shown, log.clicked.flat())
        # What an item would have got if readers picked at random from what they were shown.
        expected = np.bincount(shown, np.repeat(log.count(1) / lengths, lengths))
        rows = np.argsort(-expected, kind="stable")[: min(MAX_ANCHORS, np.count_nonzero(expected))]
        counts = np.column_stack([clicks, expected])[rows] / (1 + expected[rows, None]) ** DAMPING

        self.anchors = tf.Variable(titles[rows], trainable=False)
        self.counts = tf.Variable(counts.astype(np.float32), trainable=False)
        self.shrinkage = SHRINKAGE * float(np.mean(self._evidence(titles[rows])[:, 1]))
        self.spread = 1.0
        self.spread = max(float(np.std(self(titles[rows]))), 1e-3)

    def __call__(self, titles: tf.Tensor) -> tf.Tensor:
        """[N, D] to [N]."""
        clicks, expected = tf.unstack(self._evidence(titles) + self.shrinkage, axis=1)
        return tf.math.log(clicks / expected) / self.spread

    def _evidence(self, titles: tf.Tensor) -> tf.Tensor:
        cosines = tf.matmul(titles, self.anchors, transpose_b=True)
        return tf.exp(SHARPNESS * (cosines - 1)) @ self.counts
