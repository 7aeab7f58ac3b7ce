"""The net that orders `recommend`'s candidates. It knows signals, and no item."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from rec_tag.contracts import Context
from rec_tag.lazy import keras, tf
from rec_tag.metrics.replay import NDCG
from rec_tag.models.base import MIN_STEPS, NetOptions
from rec_tag.tasks.click.retrieval.dataset import RankingData, RankingSet
from rec_tag.tasks.click.retrieval.fallback import Ranker, WithFallback, choose_fallback
from rec_tag.tasks.click.retrieval.features import FEATURES

MONITORED_REQUESTS = 2000
UNITS = (64, 32)
# The linear part starts here, so a log with too few requests to learn from gets a sensible list.
PRIOR = {
    "newer items": -0.2,
    "trend 6h": 0.2,
    "trend 168h": 0.2,
    "covisits recent": 0.4,
    "title words recent": 0.2,
    "title cosine recent": 1.0,
}


def fit_reranker(context: Context, data: RankingData, options: NetOptions, most: int) -> Ranker:
    """A net, trained on at most so many requests."""
    requests = data.training_requests(most)
    train = data.describe(context, requests, min(len(requests), most // 3))
    if not len(train.hits):
        return build_reranker(np.zeros((1, len(FEATURES))))
    requests = data.validation_requests(MONITORED_REQUESTS)
    valid = data.describe(context.within("validation"), requests, len(requests))

    sample = train.take(slice(None, None, len(train.hits) // MONITORED_REQUESTS + 1))
    with tf.device("CPU"):  # tf.data would copy a constant into its graph.
        arrays = [tf.Variable(part, trainable=False) for part in train[:3]]
    size = len(train.hits)
    passes = -(-MIN_STEPS * min(options.batch_size, size) // size)

    def monitor(net: keras.Model) -> Callable[[], tuple[float, float]]:
        def measure(requests: RankingSet) -> float:
            return float(requests.ndcg(_scores(net, requests)).mean() * requests.retrieved)

        return lambda: (measure(sample), measure(valid))

    stage = options.make_stage(
        "reranker",
        build=lambda: build_reranker(sample.features[sample.present]),
        examples=lambda rng: {
            "rows": np.concatenate([rng.permutation(size) for _ in range(passes)])
        },
        epoch_size=size,
        prepare=lambda batch: [tf.gather(part, batch["rows"]) for part in arrays],
        loss=lambda net, batch: _listwise_loss(net, *batch),
        monitor=monitor if len(valid.hits) else None,
        metric=NDCG,
    )
    net = context.train(stage)
    return (
        WithFallback(net, *choose_fallback(valid, _scores(net, valid))) if len(valid.hits) else net
    )


def build_reranker(sample: np.ndarray) -> keras.Model:
    """A linear part beside an MLP that starts at 0. `sample` [N, F] sets the features' scale."""
    layers, sample = keras.layers, sample.astype(np.float32)
    features = keras.Input((None, len(FEATURES)), name="features")
    # Beyond the range that it was trained on, an MLP's answers are arbitrary.
    hidden = keras.ops.maximum(keras.ops.minimum(features, sample.max(0)), sample.min(0))
    hidden = layers.Normalization(mean=sample.mean(0), variance=sample.var(0) + 0.05**2)(hidden)
    for units in UNITS:
        hidden = layers.Dense(units, "relu")(hidden)
    prior = keras.initializers.Constant([[PRIOR.get(name, 0.0)] for name in FEATURES])
    linear = layers.Dense(1, use_bias=False, kernel_initializer=prior, name="linear")(features)
    scores = linear + layers.Dense(1, use_bias=False, kernel_initializer="zeros")(hidden)
    return keras.Model(features, scores[..., 0], name="reranker")


def _listwise_loss(
    net: keras.Model, features: tf.Tensor, present: tf.Tensor, hits: tf.Tensor
) -> tf.Tensor:
    scores = tf.where(present, net(tf.cast(features, tf.float32), training=True), -1e4)
    targets = tf.cast(hits, tf.float32)
    return tf.nn.softmax_cross_entropy_with_logits(
        targets / tf.reduce_sum(targets, 1, True), scores
    )


def _scores(net: keras.Model, requests: RankingSet) -> np.ndarray:
    batches = np.array_split(requests.features, len(requests.features) // 256 + 1)
    return np.concatenate([net(batch.astype(np.float32)) for batch in batches])
