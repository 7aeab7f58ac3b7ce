"""The recommender's score of a candidate: three text signals, and what the counts add."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from rec_tag.contracts import Arrays, Context
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.ragged import PAD, RaggedArray
from rec_tag.lazy import keras, tf
from rec_tag.models.click.monitor import VALIDATION_ROWS, even_sample
from rec_tag.models.click.recommender.ctr_prior import CtrPrior
from rec_tag.models.click.recommender.item_tower import Fields
from rec_tag.ops.logistic import Loss, fit_logits, softmax_loss
from rec_tag.tasks.click.impression_scoring import batches_by_width, score_impressions
from rec_tag.tasks.click.retrieval.dataset import RankingData, fresh_and_stale
from rec_tag.tasks.click.scorer import ClickScorer, Encode

# Where the fits start, and stay if they have few rows.
TEXT_PRIOR = {"user embedding": 4.5, "nearest clicks": 2.0, "ctr prior": 0.2}
PRIOR_DEVIATION = 0.3  # Of a count weight; and of a text weight, as a share of its prior.
INVERSE_TEMPERATURE = 10.0  # How much the clicks nearest to the candidate outweigh the rest.


class RecommenderScorer(ClickScorer):
    """An item's vector is its title's [D], the item towers' [D], and its CTR prior [1]."""

    net: keras.Model
    # The towers have learned the very clicks that the reranker is trained to predict.
    ranks_catalogue = False

    def __init__(
        self, fields: Fields, towers: keras.Model, ctr_prior: CtrPrior, history: int
    ) -> None:
        super().__init__(fields.titles, history)
        self.fields, self.net, self.ctr_prior = fields, towers, ctr_prior
        self.weights = np.array([*TEXT_PRIOR.values()])
        self.dimensions = fields.titles.encoder.dimensions

    def embed(self, items: Mapping[str, tf.Tensor], encode: Encode) -> tf.Tensor:
        inputs = self.fields(items, encode)
        title = inputs["title"] / self.dimensions**0.5
        return tf.concat([title, self.net(inputs), self.ctr_prior(title)[:, None]], axis=1)

    def signals(self, history: tf.Tensor, candidates: tf.Tensor) -> tf.Tensor:
        """[B, C, 3]. With no history the first two are 0, and the CTR prior alone ranks."""
        clicked_titles, clicked_embeddings, _ = self._parts(history)
        titles, embeddings, ctr_prior = self._parts(candidates)
        user = tf.math.l2_normalize(tf.reduce_sum(clicked_embeddings, axis=1), axis=-1)

        # A soft maximum over the clicks, so that a user's minor interest still counts.
        present = tf.cast(tf.reduce_any(clicked_titles != 0, axis=-1), tf.float32)[:, None]
        cosines = tf.matmul(titles, clicked_titles, transpose_b=True)  # [B, C, H]
        near = tf.exp(INVERSE_TEMPERATURE * cosines)
        mean = tf.math.divide_no_nan(tf.reduce_sum(near * present, -1), tf.reduce_sum(present, -1))
        nearest = tf.math.log(tf.where(mean > 0, mean, 1.0)) / INVERSE_TEMPERATURE
        return tf.stack([tf.linalg.matvec(embeddings, user), nearest, ctr_prior[..., 0]], axis=-1)

    def score(self, history: tf.Tensor, candidates: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(self.signals(history, candidates) * self.weights.astype("float32"), -1)

    def _parts(self, vectors: tf.Tensor) -> list[tf.Tensor]:
        return tf.split(vectors, [self.dimensions, self.dimensions, 1], axis=-1)


def fit_text_weights(context: Context, scorer: RecommenderScorer, valid: ClickLog) -> Arrays:
    valid, _ = even_sample(valid, VALIDATION_ROWS).compact()
    table, prior = scorer.table(context, valid.items), np.array([*TEXT_PRIOR.values()])
    signals = score_impressions(valid, table, scorer.history, scorer.signals, prior.shape)
    # No signal is switched off: the CTR prior is all that ranks titles for a new user.
    bounds = [(weight / 10, None) for weight in prior]
    penalty = (PRIOR_DEVIATION * prior) ** -2
    weights = fit_logits(
        signals.astype(float), _click_loss(valid), prior=prior, penalty=penalty, bounds=bounds
    )
    return {"weights": weights}


def fit_count_weights(data: RankingData, rng: np.random.Generator) -> Arrays:
    """On the validation impressions, each with fresh counts and with stale ones."""
    graph, valid = data.graph, even_sample(data.split.valid, VALIDATION_ROWS)
    asked, lags = fresh_and_stale(len(valid), len(valid), rng)
    valid, rows = valid.take(asked), data.items.find(valid.items["item"])
    history, shown = valid.history.mapped(rows), valid.candidates.mapped(rows)
    terms = np.zeros((shown.lengths.sum(), len(graph.impression_weights)), np.float32)
    offsets = np.zeros(len(terms), np.float32)
    places = RaggedArray.of_lengths(offsets, shown.lengths)
    for due in data.snapshots(valid.times, lags):
        for batch in batches_by_width(shown.lengths[due], graph.scorer.history):
            batch = due[batch]
            clicks, candidates = history.take(batch).padded(), shown.take(batch).padded()
            found = places.take(batch).positions()
            described = graph.count_terms(clicks, candidates, valid.times[batch])
            terms[found] = described.numpy()[candidates != PAD]
            offsets[found] = graph.score_rows(clicks, candidates).numpy()[candidates != PAD]
    weights = fit_logits(
        terms.astype(float),
        _click_loss(valid),
        prior=graph.impression_weights,
        penalty=PRIOR_DEVIATION**-2,
        offsets=np.maximum(offsets, -30),  # An item with no title has the padding score.
    )
    return {"weights": weights}


def _click_loss(impressions: ClickLog) -> Loss:
    """Each impression counts once, however many clicks it has."""
    lengths = impressions.candidates.lengths
    targets = impressions.clicked.flat() / np.repeat(impressions.count(1), lengths)
    return softmax_loss(targets, lengths)
