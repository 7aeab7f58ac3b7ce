"""Training steps in float16, with dynamic loss scaling (Micikevicius et al., 2018).

Keras's LossScaleOptimizer lets each replica judge its own gradients, so replicas could disagree on
whether to skip a step. It also makes an embedding table's sparse gradient dense to check it.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import tensorflow as tf

from rec_tag.errors import TrainingError

type Gradient = tf.Tensor | tf.IndexedSlices | None
GROWTH_INTERVAL = 2000


@dataclass
class LossScale:
    """The factor on the loss that keeps small gradients from vanishing in float16."""

    value: float = 2.0**15
    finite_steps: int = 0

    def update(self, finite: bool) -> None:
        """Halve the scale after an overflow, and double it after a long run without one."""
        self.finite_steps = self.finite_steps + 1 if finite else 0
        if self.finite_steps == GROWTH_INTERVAL:
            self.value, self.finite_steps = 2 * self.value, 0
        elif not finite:
            self.value /= 2
        if self.value < 2.0**-5:
            raise TrainingError(
                "The gradients are NaN or infinite at every loss scale, so no model was saved. "
                "Try a lower --learning-rate, or leave out --mixed-precision."
            )


def all_finite(gradients: Sequence[Gradient]) -> tf.Tensor:
    """A scalar that is False if any gradient has overflowed."""
    values = [g.values if isinstance(g, tf.IndexedSlices) else g for g in gradients]
    return tf.reduce_all([tf.reduce_all(tf.math.is_finite(v)) for v in values if v is not None])


def unscaled(gradients: Sequence[Gradient], scale: tf.Tensor) -> list[Gradient]:
    """The gradients divided by `scale`. Sparse ones stay sparse."""
    return [None if g is None else tf.math.scalar_mul(1 / scale, g) for g in gradients]


@contextmanager
def float16_on_gpus() -> Iterator[None]:
    """TensorFlow rewrites the step's graph, so the net itself, and its export, stay float32."""
    before = tf.config.optimizer.get_experimental_options().get("auto_mixed_precision")
    tf.config.optimizer.set_experimental_options({"auto_mixed_precision": True})
    try:
        yield
    finally:
        tf.config.optimizer.set_experimental_options({"auto_mixed_precision": before})
