"""What orders the candidates of `recommend`, and those of `similar`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rec_tag.lazy import keras, tf
from rec_tag.ops.logistic import fit_logits, softmax_loss
from rec_tag.reranking.dataset import Examples, reranker_inputs

FEW_CLICKS = 10.0  # With so many, an item is halfway between the two sets of weights.
PRIOR_DEVIATION = 0.5  # Of a weight, as a share of its prior.
# An item's chance of coming next is divided by this power of its clicks. At 0 that would list
# bestsellers, and at 1 rarities.
POPULARITY_POWER = 0.5
_POPULARITY, _OWN_POPULARITY = ("trending", "clicks infh"), ("trending", "history popularity")


@dataclass(frozen=True)
class Ranker:
    prior_weights: np.ndarray  # [F]
    similarity: Similarity
    net: keras.Model | None = None  # None if the log had no request to learn from.

    def __call__(self, features: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
        """From `features` [B, C, F], and a mask [B, C] that is False at padding, to [B, C]."""
        priors = tf.reduce_sum(features * self.prior_weights, axis=2)
        return priors if self.net is None else self.net(reranker_inputs(features, priors, present))


@dataclass(frozen=True)
class Similarity:
    """A linear model of what follows a history of one item, less a part of its popularity.

    Its weights [F] depend on how many clicks that item has.
    """

    names: Sequence[tuple[str, str]]  # Of the features, each with its signal's.
    with_few: np.ndarray
    with_many: np.ndarray

    @classmethod
    def fit(
        cls, names: Sequence[tuple[str, str]], prior: np.ndarray, examples: Examples
    ) -> Similarity:
        """Only features with a `prior` count, and they keep its sign."""
        used = np.r_[np.flatnonzero(prior), names.index(_POPULARITY)]
        start = np.tile(prior[used], 2)
        features = examples.features[examples.present].astype(np.float32)
        many = _share_of_many(features[:, names.index(_OWN_POPULARITY), None]).numpy()
        counts = examples.targets.sum(axis=1, keepdims=True)
        weights = fit_logits(
            np.hstack([features[:, used] * (1 - many), features[:, used] * many]),
            softmax_loss((examples.targets / counts)[examples.present], examples.present.sum(1)),
            prior=start,
            penalty=(PRIOR_DEVIATION * np.where(start, start, 1)) ** -2,
            bounds=[(w / 10 if w > 0 else None, w / 10 if w < 0 else None) for w in start],
        )
        both = np.zeros((2, len(names)), np.float32)
        both[:, used] = weights.reshape(2, -1)
        both[:, used[-1]] -= POPULARITY_POWER
        return cls(names, *both)

    def __call__(self, features: tf.Tensor) -> tf.Tensor:
        """[B, C, F] to [B, C]."""
        many = _share_of_many(features[..., self.names.index(_OWN_POPULARITY), None])
        return tf.reduce_sum(features * (self.with_few * (1 - many) + self.with_many * many), 2)


def _share_of_many(log_clicks: tf.Tensor | np.ndarray) -> tf.Tensor:
    clicks = tf.math.expm1(log_clicks)
    return clicks / (clicks + FEW_CLICKS)
