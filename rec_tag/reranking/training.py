"""A reranker's losses, and the Stage that trains its net."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from rec_tag import layers
from rec_tag.contracts import Arrays, Stage
from rec_tag.lazy import keras, tf
from rec_tag.reranking.dataset import Inputs, RerankerDataset
from rec_tag.reranking.reranker import reranker

MIN_STEPS = 16  # An epoch repeats few rows, or early stopping would come before any learning.
MONITORED_ROWS = 1000
ROWS_PER_CALL = 256

# From a net and a batch of `RerankerDataset.take` to a number for each row, [B].
type RowMeasure = Callable[[keras.Model, tuple[Inputs, tf.Tensor]], tf.Tensor]


def log_loss(net: keras.Model, batch: tuple[Inputs, tf.Tensor]) -> tf.Tensor:
    """Every candidate counts, and none is weighed, so the logits are those of probabilities."""
    inputs, targets = batch
    losses = tf.nn.sigmoid_cross_entropy_with_logits(targets, net(inputs))
    return tf.reduce_sum(losses * inputs["present"], axis=1)


def softmax_loss(net: keras.Model, batch: tuple[Inputs, tf.Tensor]) -> tf.Tensor:
    """Only the order within a list counts. Each list must have a right candidate."""
    inputs, targets = batch
    logits = tf.where(inputs["present"] > 0, net(inputs), -1e4)
    shares = targets / tf.reduce_sum(targets, axis=1, keepdims=True)
    return tf.nn.softmax_cross_entropy_with_logits(shares, logits)


def reranker_stage(
    train_set: RerankerDataset,
    valid_set: Callable[[], RerankerDataset] | None,
    loss: RowMeasure,
    *,
    units: int = 64,
    batch_size: int = 64,
    in_context: bool = True,
) -> Stage:
    """The Stage of a `reranker` net. Change its other settings with `dataclasses.replace`.

    `valid_set` is called only if the epochs are validated, which those of a refit are not.
    """
    size = len(train_set)
    passes = -(-MIN_STEPS * min(batch_size, size) // size)

    def examples(rng: np.random.Generator) -> Arrays:
        return {"rows": np.concatenate([rng.permutation(size) for _ in range(passes)])}

    return Stage(
        name="reranker",
        build=partial(reranker, train_set.statistics(), units, in_context),
        optimizer=partial(layers.FusedAdam, 0.003, weight_decay=0.05),
        examples=examples,
        batch_size=batch_size,
        prepare=lambda batch: train_set.take(batch["rows"]),
        loss=loss,
        epochs=6,
        averaged_steps=size * passes / batch_size,
        monitor=partial(_monitor, train_set, valid_set, loss) if valid_set else None,
        metric="log-likelihood",
    )


def _monitor(
    train_set: RerankerDataset,
    valid_set: Callable[[], RerankerDataset],
    loss: RowMeasure,
    net: keras.Model,
) -> Callable[[], tuple[float, float]]:
    losses = tf.function(lambda batch: loss(net, batch), autograph=False, reduce_retracing=True)

    def likelihood(part: RerankerDataset, rows: np.ndarray) -> float:
        batches = np.array_split(rows, -(-len(rows) // ROWS_PER_CALL))
        return -np.concatenate([losses(part.take(some)) for some in batches]).mean()

    valid = valid_set()
    return lambda: (
        likelihood(train_set, train_set.sample(MONITORED_ROWS)),
        likelihood(valid, np.arange(len(valid))),
    )
