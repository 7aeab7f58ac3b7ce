"""One epoch of gradient steps under a tf.distribute strategy."""

import math
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from rec_tag.contracts import Arrays, Stage


def choose_strategy() -> tf.distribute.Strategy:
    if len(tf.config.list_logical_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()


class Stepper:
    """Holds a Stage's net and optimizer, and the traced step that updates them."""

    def __init__(self, stage: Stage, strategy: tf.distribute.Strategy) -> None:
        self.stage = stage
        self.strategy = strategy
        with strategy.scope():
            self.net: keras.Model = stage.build()
            if stage.start is not None:
                self.net.set_weights(stage.start)
            self.optimizer = stage.optimizer()
            self.optimizer.build(self.net.trainable_variables)
        self._step = tf.function(self._distributed_step, autograph=False)

    @property
    def variables(self) -> list[keras.Variable]:
        """All the state of training. `net.weights` would leave out dropout's seeds."""
        return [*self.net.variables, *self.optimizer.variables]

    def epoch(self, examples: Arrays) -> tuple[int, Iterator[float]]:
        """The number of steps, and an iterator that takes them and yields their losses."""
        batches = _whole_batches(
            examples, self.stage.batch_size, self.strategy.num_replicas_in_sync
        )
        shares, replicas = len(next(iter(batches.values()))), self.strategy.num_replicas_in_sync

        def shard(worker: tf.distribute.InputContext) -> tf.data.Dataset:
            return (
                tf.data.Dataset.from_tensor_slices(batches)
                .shard(worker.num_input_pipelines, worker.input_pipeline_id)
                .map(lambda batch: self.stage.prepare(batch))
                .prefetch(2)
            )

        iterator = iter(self.strategy.distribute_datasets_from_function(shard))
        steps = shares // replicas
        return steps, (float(self._step(iterator)) for _ in range(steps))

    def _distributed_step(self, iterator: Iterator[Any]) -> tf.Tensor:
        losses = self.strategy.run(self._replica_step, args=(next(iterator),))
        return self.strategy.reduce("SUM", losses, axis=None)

    def _replica_step(self, batch: Any) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = tf.nn.compute_average_loss(self.stage.loss(self.net, batch))
            if penalties := self.net.losses:
                loss += tf.nn.scale_regularization_loss(tf.add_n(penalties))
        variables = self.net.trainable_variables
        self.optimizer.apply(tape.gradient(loss, variables), variables)
        return loss


def _whole_batches(examples: Arrays, batch_size: int, replicas: int) -> dict[str, np.ndarray]:
    """[N, ...] to [steps * replicas, share, ...], so that no replica runs out before the others.

    The last batch is filled with the epoch's first examples.
    """
    count = len(next(iter(examples.values())))
    share = math.ceil(min(batch_size, count) / replicas)
    steps = math.ceil(count / (share * replicas))
    order = (np.arange(steps * replicas * share) % count).reshape(-1, share)
    return {name: np.asarray(values)[order] for name, values in examples.items()}
