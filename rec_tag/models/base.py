"""The options of every model that is trained by gradient."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rec_tag import layers
from rec_tag.contracts import Arrays, Batch, Monitor, Stage
from rec_tag.lazy import keras, tf
from rec_tag.options import option

# An epoch repeats the rows of a small corpus, or early stopping would come before any learning.
MIN_STEPS = 16
WARM_UP_SHARE = 0.1


@dataclass(frozen=True, kw_only=True)
class NetOptions:
    epochs: int = option(20, "the most passes over the training data", ge=1)
    patience: int = option(
        3, "stop after this many epochs with no gain; 0 runs them all and keeps the last", ge=0
    )
    batch_size: int = option(64, "examples per step", search=[16, 32, 64, 128], ge=1)
    learning_rate: float = option(0.002, "Adam's step size", search=(0.0003, 0.01), gt=0)
    weight_decay: float = option(
        0.0, "decoupled weight decay, as in AdamW", search=[0.0, 0.01, 0.1, 0.5], ge=0
    )
    averaging: float = option(
        0.5, "keep the weights' moving average over about so many epochs; 0 for none", ge=0
    )

    def optimizer(self) -> keras.optimizers.Optimizer:
        """A new optimizer. Override this to train with another one."""
        return layers.FusedAdam(self.learning_rate, weight_decay=self.weight_decay or None)

    def make_stage(
        self,
        name: str,
        *,
        build: Callable[[], keras.Model],
        examples: Callable[[np.random.Generator], Arrays],
        epoch_size: int,
        loss: Callable[[keras.Model, Any], tf.Tensor],
        prepare: Callable[[Batch], Any] = dict,
        monitor: Monitor | None = None,
        metric: str = "score",
    ) -> Stage:
        """A Stage that trains as these options say.

        `epoch_size` is the number of examples in an epoch. The other arguments are the fields of
        `Stage`; change any other field with `dataclasses.replace`.
        """
        return Stage(
            name=name,
            build=build,
            optimizer=self.optimizer,
            examples=examples,
            batch_size=self.batch_size,
            prepare=prepare,
            loss=loss,
            epochs=self.epochs,
            averaged_steps=self.averaged_steps(epoch_size),
            monitor=monitor,
            metric=metric,
            patience=self.patience,
        )

    def averaged_steps(self, examples: int) -> float:
        """For an epoch of so many examples. In a very long one, the average would lag behind."""
        return self.averaging * min(max(examples / self.batch_size, MIN_STEPS), 1000)


def fine_tuning_optimizer(
    options: NetOptions, stage: Stage
) -> Callable[[], keras.optimizers.Optimizer]:
    """AdamW for pretrained weights: a linear warm-up, cosine decay, and gradients clipped to 1."""
    examples = len(next(iter(stage.examples(np.random.default_rng(0)).values())))
    steps = stage.epochs * -(-examples // stage.batch_size)
    warm_up = int(WARM_UP_SHARE * steps) + 1

    def optimizer() -> keras.optimizers.Optimizer:
        rate = keras.optimizers.schedules.CosineDecay(
            options.learning_rate / warm_up,
            steps - warm_up + 1,
            warmup_target=options.learning_rate,
            warmup_steps=warm_up,
        )
        return layers.FusedAdam(
            rate, weight_decay=options.weight_decay or None, global_clipnorm=1.0
        )

    return optimizer
