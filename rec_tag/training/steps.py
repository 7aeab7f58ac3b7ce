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
from rec_tag.training.mixed_precision import LossScale, all_finite, float16_on_gpus, unscaled


class Stepper:
    """Holds a Stage's net and optimizer, and the traced step that updates them."""

    def __init__(
        self, stage: Stage, strategy: tf.distribute.Strategy, mixed_precision: bool = False
    ) -> None:
        self.stage = stage
        self.strategy = strategy
        self.loss_scale = LossScale() if mixed_precision else None
        with strategy.scope():
            self.net: keras.Model = stage.build()
            if stage.start is not None:
                self.net.set_weights(stage.start)
            self.optimizer = stage.optimizer()
            self.optimizer.build(self.net.trainable_variables)
        self.average = MovingAverage(self.net, stage.averaged_steps)
        self._step = tf.function(self._distributed_step, autograph=False)
        self._scaled_step = tf.function(self._distributed_scaled_step, autograph=False)

    @property
    def variables(self) -> list[keras.Variable]:
        """All the state of training. `net.weights` would leave out dropout's seeds."""
        return [*self.net.variables, *self.optimizer.variables]

    @contextmanager
    def epoch(self, examples: Arrays) -> Iterator[tuple[int, Iterator[float]]]:
        """The number of steps, and an iterator that takes them and yields their losses.

        A step that overflows in mixed precision changes no weight, and may yield no loss.
        """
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
            for _ in range(steps):
                loss, applied = self._take_step(iterator)
                if applied or math.isfinite(loss):
                    yield loss
                if applied:
                    taken += 1
                    self.average.update(taken)

        with float16_on_gpus() if self.loss_scale else nullcontext():
            yield steps, losses()

    def _take_step(self, iterator: Iterator[Any]) -> tuple[float, bool]:
        """The loss, and whether the weights were updated."""
        if self.loss_scale is None:
            return float(self._step(iterator)), True
        loss, finite = self._scaled_step(iterator, tf.constant(self.loss_scale.value))
        self.loss_scale.update(bool(finite))
        return float(loss), bool(finite)

    def _distributed_step(self, iterator: Iterator[Any]) -> tf.Tensor:
        def step(batch: Any) -> tf.Tensor:
            loss, gradients = self._gradients(batch)
            self._apply(gradients)
            return loss

        return self._sum(self.strategy.run(step, args=(next(iterator),)))

    def _distributed_scaled_step(
        self, iterator: Iterator[Any], scale: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        def checked_gradients(batch: Any) -> tuple[tf.Tensor, list[Any], tf.Tensor]:
            loss, gradients = self._gradients(batch, scale)
            return loss, unscaled(gradients, scale), tf.cast(~all_finite(gradients), tf.float32)

        losses, gradients, overflows = self.strategy.run(checked_gradients, args=(next(iterator),))
        # An overflow on one replica makes all of them skip the step.
        finite = self._sum(overflows) == 0
        tf.cond(finite, lambda: self.strategy.run(self._apply, args=(gradients,)), lambda: None)
        return self._sum(losses), finite

    def _gradients(self, batch: Any, scale: tf.Tensor | None = None) -> tuple[tf.Tensor, list[Any]]:
        """This replica's share of the loss, and the gradients of that share times `scale`."""
        with tf.GradientTape() as tape:
            loss = tf.nn.compute_average_loss(self.stage.loss(self.net, batch))
            if penalties := self.net.losses:
                loss += tf.nn.scale_regularization_loss(tf.add_n(penalties))
        return loss, tape.gradient(loss, self.net.trainable_variables, output_gradients=scale)

    def _apply(self, gradients: list[Any]) -> None:
        self.optimizer.apply(gradients, self.net.trainable_variables)

    def _sum(self, values: Any) -> tf.Tensor:
        return self.strategy.reduce("SUM", values, axis=None)


def whole_batches(examples: Arrays, batch_size: int, replicas: int) -> dict[str, np.ndarray]:
    """[N, ...] to [steps * replicas, share, ...], so that no replica runs out before the others.

    The last batch is filled with the epoch's first examples.
    """
    count = len(next(iter(examples.values())))
    share = math.ceil(min(batch_size, count) / replicas)
    steps = math.ceil(count / (share * replicas))
    order = (np.arange(steps * replicas * share) % count).reshape(-1, share)
    return {name: np.asarray(values)[order] for name, values in examples.items()}
