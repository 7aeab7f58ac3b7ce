"""Training the Ranker on past requests."""

from __future__ import annotations

from functools import partial

import numpy as np

from rec_tag.contracts import Context
from rec_tag.reranking.dataset import Examples, RerankerDataset
from rec_tag.reranking.reranker import fit_linear, linear_reranker
from rec_tag.reranking.training import reranker_stage, softmax_loss
from rec_tag.tasks.click.retrieval.dataset import RankingData
from rec_tag.tasks.click.retrieval.ranker import Ranker, Similarity

STALE_SHARE = 1 / 3  # Of the most requests, so many are also described with old counts.
MIN_NET_POSITIVES = 500  # Fewer clicked candidates get the linear form.


def fit_ranker(context: Context, data: RankingData, most_requests: int) -> Ranker:
    """It learns from training requests alone, so the validation requests measure it fairly."""
    graph, requests = data.graph, data.training_requests(context, most_requests)
    examples, lone_items = data.examples(context, requests, int(STALE_SHARE * most_requests))
    prior = graph.weights(lambda signal: signal.similarity_prior, (0.0, 0.0)).T
    similarity = Similarity.fit(graph.feature_names, prior, _of_lone_items(examples, lone_items))
    of_dislikes = np.array([name.endswith(" dislikes") for _, name in graph.feature_names])
    ranker = partial(Ranker, graph.weights(lambda signal: signal.prior), of_dislikes, similarity)

    if not (positives := np.count_nonzero(examples.targets)):
        return ranker()
    train_set = RerankerDataset([examples])
    del examples
    statistics = train_set.statistics()
    if positives < MIN_NET_POSITIVES:
        fitted = context.checkpointed("reranker", partial(fit_linear, train_set))
        return ranker(linear_reranker(statistics, fitted), statistics.highest)
    stage = reranker_stage(train_set, None, softmax_loss, in_context=False)
    return ranker(context.train(stage), statistics.highest)


def _of_lone_items(examples: Examples, others: np.ndarray) -> Examples:
    """The examples in which one of the `others` [N, C] was clicked, with only those present."""
    rows = np.flatnonzero((others & examples.targets).any(axis=1))
    features, priors, _, targets = (part[rows] for part in examples)
    return Examples(features, priors, others[rows], targets & others[rows])
