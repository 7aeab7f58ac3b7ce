"""What orders `recommend`'s candidates: the shared reranker, trained on past requests."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from rec_tag.contracts import Context
from rec_tag.lazy import keras, tf
from rec_tag.reranking.dataset import RerankerDataset, reranker_inputs
from rec_tag.reranking.reranker import fit_linear, linear_reranker
from rec_tag.reranking.training import reranker_stage, softmax_loss
from rec_tag.tasks.click.retrieval.dataset import RankingData

STALE_SHARE = 1 / 3  # Of the most requests, so many are also described with old counts.
MIN_NET_POSITIVES = 500  # Fewer clicked candidates get the linear form.


@dataclass(frozen=True)
class Ranker:
    prior_weights: np.ndarray  # [F]
    net: keras.Model | None = None  # None if the log had no request to learn from.

    def __call__(self, features: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
        priors = tf.reduce_sum(features * self.prior_weights, axis=2)
        return priors if self.net is None else self.net(reranker_inputs(features, priors, present))


def fit_ranker(context: Context, data: RankingData, most_requests: int) -> Ranker:
    """It learns from training requests alone, so the validation requests measure it fairly."""
    requests = data.training_requests(most_requests)
    examples = data.examples(context, requests, int(STALE_SHARE * most_requests))
    weights, positives = data.graph.prior_weights, np.count_nonzero(examples.targets)
    if not positives:
        return Ranker(weights)
    train_set = RerankerDataset([examples])
    del examples
    if positives < MIN_NET_POSITIVES:
        fitted = context.checkpointed("reranker", partial(fit_linear, train_set))
        return Ranker(weights, linear_reranker(train_set.statistics(), fitted))
    stage = reranker_stage(train_set, None, softmax_loss)
    return Ranker(weights, context.train(stage))
