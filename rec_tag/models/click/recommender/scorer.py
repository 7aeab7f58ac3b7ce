"""The recommender's score: three signals, and the weights that add them up."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import numpy as np

from rec_tag.contracts import Arrays
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.lazy import keras, tf
from rec_tag.models.click.recommender.ctr_prior import CtrPrior
from rec_tag.models.click.recommender.item_tower import Fields
from rec_tag.tasks.click.scorer import ClickScorer, Encode
from rec_tag.tasks.click.scoring import score_log

SIGNALS = ("taste", "nearest clicks", "appeal")
USUAL_WEIGHTS = np.array([4.5, 2.0, 0.2])  # Where the fit starts, and stays if it has few rows.
NEARNESS = 10.0  # How much the clicks nearest to the candidate outweigh the rest.


class Blend(ClickScorer):
    """An item's vector is its title's [D], the towers' [D], and its appeal [1]."""

    net: keras.Model

    def __init__(self, fields: Fields, towers: keras.Model, appeal: CtrPrior, history: int) -> None:
        super().__init__(fields.titles, history)
        self.fields, self.net, self.appeal = fields, towers, appeal
        self.weights = USUAL_WEIGHTS
        self.dimensions = fields.titles.encoder.dimensions

    def embed(self, items: Mapping[str, tf.Tensor], encode: Encode) -> tf.Tensor:
        inputs = self.fields(items, encode)
        title = inputs["title"] / self.dimensions**0.5
        return tf.concat([title, self.net(inputs), self.appeal(title)[:, None]], axis=1)

    def signals(self, history: tf.Tensor, candidates: tf.Tensor) -> tf.Tensor:
        """[B, C, 3]. With no history the first two are 0, and appeal alone ranks."""
        clicked_titles, clicked_tastes, _ = self._parts(history)
        titles, tastes, appeal = self._parts(candidates)
        reader = tf.math.l2_normalize(tf.reduce_sum(clicked_tastes, axis=1), axis=-1)

        # A soft maximum over the clicks: each of a reader's interests keeps its own voice.
        present = tf.cast(tf.reduce_any(clicked_titles != 0, axis=-1), tf.float32)[:, None]
        near = tf.exp(NEARNESS * tf.matmul(titles, clicked_titles, transpose_b=True))  # [B, C, H]
        mean = tf.math.divide_no_nan(tf.reduce_sum(near * present, -1), tf.reduce_sum(present, -1))
        nearest = tf.math.log(tf.where(mean > 0, mean, 1.0)) / NEARNESS
        return tf.stack([tf.linalg.matvec(tastes, reader), nearest, appeal[..., 0]], axis=-1)

    def score(self, history: tf.Tensor, candidates: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(self.signals(history, candidates) * self.weights.astype("float32"), -1)

    def query(self, history: tf.Tensor) -> tf.Tensor:
        """The score itself, but with the mean title standing in for the nearest ones."""
        titles, tastes, appeal = self._parts(tf.reduce_sum(history, axis=1))
        of_taste, of_nearest, of_appeal = map(float, self.weights)
        unit = partial(tf.math.l2_normalize, axis=-1)
        parts = [of_nearest * unit(titles), of_taste * unit(tastes), of_appeal + 0 * appeal]
        return tf.concat(parts, axis=1)

    def _parts(self, vectors: tf.Tensor) -> list[tf.Tensor]:
        return tf.split(vectors, [self.dimensions, self.dimensions, 1], axis=-1)


def fit_weights(blend: Blend, valid: ClickLog, table: np.ndarray) -> Arrays:
    """The weights under which the validation clicks are likeliest, near the usual ones."""
    from scipy.optimize import minimize

    valid = valid.take(np.flatnonzero(valid.rankable()))
    signals = score_log(valid, table, blend.history, blend.signals, (len(SIGNALS),))
    lengths = valid.candidates.lengths
    starts = np.cumsum(lengths) - lengths
    targets = valid.clicked.flat() / np.repeat(valid.count(1), lengths)

    def loss(weights: np.ndarray) -> float:
        scores = signals @ weights
        surprise = np.logaddexp.reduceat(scores, starts).sum() - targets @ scores
        return surprise + np.sum((weights / USUAL_WEIGHTS - 1) ** 2) / 2 / 0.3**2

    # No signal is switched off: appeal is all that ranks for a new reader.
    return {
        "weights": minimize(loss, USUAL_WEIGHTS, bounds=[(w / 10, None) for w in USUAL_WEIGHTS]).x
    }
