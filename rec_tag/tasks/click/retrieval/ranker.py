"""What orders the candidates of `recommend`, and those of `similar`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rec_tag.lazy import keras, tf
from rec_tag.ops.logistic import fit_logits, softmax_loss
from rec_tag.reranking.dataset import Examples, reranker_inputs
from rec_tag.tasks.click.signals.history import SCORE_UNIT

FEW_CLICKS = 10.0  # With so many, an item is halfway between the two sets of weights.
PRIOR_DEVIATION = 0.5  # Of a weight, as a share of its prior.
# What is clicked next owes much to what was shown next. Related items should be more alike than
# that, so the weight of a shared value is fitted without the other features, and then multiplied.
LIFT_PRIOR, LIFT_EMPHASIS = 0.25, 2.5
# Two items that nearly always go together are related, whatever they are like. Such pairs are too
# few to learn from, so the square of the co-visit cosine has this fixed weight.
PAIR_WEIGHT = 5.0
_COVISITS, _TREND = ("co-visits", "covisits last"), ("trending", "trend 6h")
_POPULARITY, _OWN_POPULARITY = ("trending", "clicks infh"), ("trending", "history popularity")


@dataclass(frozen=True)
class Ranker:
    prior_weights: np.ndarray  # [F]
    of_dislikes: np.ndarray  # [F] mask of the features that compare an item with disliked ones.
    similarity: Similarity
    net: keras.Model | None = None  # None if the log had no request to learn from.
    highest: np.ndarray | None = None  # [F]: the net's inputs stop at these, as training's did.

    def __call__(self, features: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
        """From `features` [B, C, F], and a mask [B, C] that is False at padding, to [B, C]."""
        priors = tf.reduce_sum(features * self.prior_weights, axis=2)
        if self.net is None:
            return priors
        if self.highest is not None:
            # The net can't see a burst beyond any in training, so the excess counts in full.
            trend = self.similarity.names.index(_TREND)
            priors += tf.nn.relu(features[..., trend] - self.highest[trend])
        scores = self.net(reranker_inputs(features, priors, present))
        if not self.of_dislikes.any():
            return scores
        # The net may add to a dislike's prior cost, but must not turn it into a gain.
        without = tf.where(self.of_dislikes, 0.0, features)
        return tf.minimum(scores, self.net(reranker_inputs(without, priors, present)))


@dataclass(frozen=True)
class Similarity:
    """A linear model of what follows a history of one item, apart from its popularity.

    Its weights [F] depend on how many clicks that item has.
    """

    names: Sequence[tuple[str, str]]  # Of the features, each with its signal's.
    with_few: np.ndarray
    with_many: np.ndarray

    @classmethod
    def fit(
        cls, names: Sequence[tuple[str, str]], prior: np.ndarray, examples: Examples
    ) -> Similarity:
        """Only features with a `prior` [2, F] count, beside the attributes' lifts."""
        features = examples.features[examples.present].astype(np.float32)
        popularity = features[:, names.index(_POPULARITY), None]
        many = _share_of_many(features[:, names.index(_OWN_POPULARITY), None]).numpy()
        shares = examples.targets / examples.targets.sum(axis=1, keepdims=True)
        loss = softmax_loss(shares[examples.present], examples.present.sum(axis=1))

        def fitted(columns: np.ndarray, start: np.ndarray) -> np.ndarray:
            """Each weight keeps its sign. Popularity is fitted too, and then left out."""
            bounds = [(w / 10, None) if w > 0 else (None, w / 10) for w in start]
            return fit_logits(
                np.hstack([columns, popularity]),
                loss,
                prior=np.append(start, 0),
                penalty=np.append((PRIOR_DEVIATION * start) ** -2, 1),
                bounds=[*bounds, (None, None)],
            )[:-1]

        used, weights = np.flatnonzero(prior[0]), np.zeros((2, len(names)), np.float32)
        both = np.hstack([features[:, used] * (1 - many), features[:, used] * many])
        weights[:, used] = fitted(both, prior[:, used].ravel()).reshape(2, -1)
        lifts = [place for place, (_, name) in enumerate(names) if name.endswith(": lift recent")]
        alone = fitted(features[:, lifts], np.full(len(lifts), LIFT_PRIOR))
        weights[:, lifts] = LIFT_EMPHASIS * alone
        return cls(names, *weights)

    def __call__(self, features: tf.Tensor) -> tf.Tensor:
        """[B, C, F] to [B, C]."""
        many = _share_of_many(features[..., self.names.index(_OWN_POPULARITY), None])
        learned = tf.reduce_sum(features * (self.with_few * (1 - many) + self.with_many * many), 2)
        cosines = SCORE_UNIT * tf.math.expm1(features[..., self.names.index(_COVISITS)])
        return learned + PAIR_WEIGHT * many[..., 0] * cosines**2


def _share_of_many(log_clicks: tf.Tensor | np.ndarray) -> tf.Tensor:
    clicks = tf.math.expm1(log_clicks)
    return clicks / (clicks + FEW_CLICKS)
