"""One epoch of gradient steps under a tf.distribute strategy."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from rec_tag.contracts import Arrays, Stage
from rec_tag.training.averaging import MovingAverage

LOSS_SCALE = 128.0  # Keeps small gradients from vanishing in float16.


class Stepper:
    """Holds a Stage's net and optimizer, and the traced step that updates them."""

    def __init__(
        self, stage: Stage, strategy: tf.distribute.Strategy, mixed_precision: bool = False
    ) -> None:
        self.stage = stage
        self.strategy = strategy
        self.mixed_precision = mixed_precision
        with strategy.scope():
            self.net: keras.Model = stage.build()
            if stage.start is not None:
                self.net.set_weights(stage.start)
            self.optimizer = stage.optimizer()
            self.optimizer.build(self.net.trainable_variables)
        if mixed_precision:
            self.optimizer.loss_scale_factor = LOSS_SCALE
        self.average = MovingAverage(self.net, stage.averaged_steps)
        self._step = tf.function(self._distributed_step, autograph=False)

    @property
    def variables(self) -> list[keras.Variable]:
        """All the state of training. `net.weights` would leave out dropout's seeds."""
        return [*self.net.variables, *self.optimizer.variables]

    @contextmanager
    def epoch(self, examples: Arrays) -> Iterator[tuple[int, Iterator[float]]]:
        """The number of steps, and an iterator that takes them and yields their losses."""
        replicas = self.strategy.num_replicas_in_sync
        batches = whole_batches(examples, self.stage.batch_size, replicas)
        steps = len(next(iter(batches.values()))) // replicas

        def shard(worker: tf.distribute.InputContext) -> tf.data.Dataset:
            return (
                tf.data.Dataset.from_tensor_slices(batches)
                .shard(worker.num_input_pipelines, worker.input_pipeline_id)
                .map(lambda batch: self.stage.prepare(batch))
                .prefetch(2)
            )

        def losses() -> Iterator[float]:
            iterator = iter(self.strategy.distribute_datasets_from_function(shard))
            taken = int(self.optimizer.iterations.numpy())
            for step in range(taken + 1, taken + steps + 1):
                yield float(self._step(iterator))
                self.average.update(step)

        with _float16_on_gpus() if self.mixed_precision else nullcontext():
            yield steps, losses()

    def _distributed_step(self, iterator: Iterator[Any]) -> tf.Tensor:
        losses = self.strategy.run(self._replica_step, args=(next(iterator),))
        return self.strategy.reduce("SUM", losses, axis=None)

    def _replica_step(self, batch: Any) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = tf.nn.compute_average_loss(self.stage.loss(self.net, batch))
            if penalties := self.net.losses:
                loss += tf.nn.scale_regularization_loss(tf.add_n(penalties))
            scaled = self.optimizer.scale_loss(loss)
        variables = self.net.trainable_variables
        self.optimizer.apply(tape.gradient(scaled, variables), variables)
        return loss


@contextmanager
def _float16_on_gpus() -> Iterator[None]:
    """TensorFlow rewrites the step's graph, so the net itself, and its export, stay float32."""
    before = tf.config.optimizer.get_experimental_options().get("auto_mixed_precision")
    tf.config.optimizer.set_experimental_options({"auto_mixed_precision": True})
    try:
        yield
    finally:
        tf.config.optimizer.set_experimental_options({"auto_mixed_precision": before})


def whole_batches(examples: Arrays, batch_size: int, replicas: int) -> dict[str, np.ndarray]:
    """[N, ...] to [steps * replicas, share, ...], so that no replica runs out before the others.

    The last batch is filled with the epoch's first examples.
    """
    count = len(next(iter(examples.values())))
    share = math.ceil(min(batch_size, count) / replicas)
    steps = math.ceil(count / (share * replicas))
    order = (np.arange(steps * replicas * share) % count).reshape(-1, share)
    return {name: np.asarray(values)[order] for name, values in examples.items()}
