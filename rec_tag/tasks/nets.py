"""The options of every model that is trained by gradient."""

from __future__ import annotations

from dataclasses import dataclass

from rec_tag.lazy import keras
from rec_tag.options import option

TINY_BERT = "google/bert_uncased_L-2_H-128_A-2"
MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True, kw_only=True)
class NetOptions:
    epochs: int = option(20, "the most passes over the training data", ge=1)
    patience: int = option(
        3, "stop after this many epochs with no gain; 0 runs them all and keeps the last", ge=0
    )
    batch_size: int = option(64, "examples per step", ge=1)
    learning_rate: float = option(0.002, "AdamW's step size", gt=0)
    weight_decay: float = option(0.0, "AdamW's decoupled weight decay", ge=0)

    def optimizer(self) -> keras.optimizers.Optimizer:
        return keras.optimizers.AdamW(self.learning_rate, self.weight_decay)

    def averaging_optimizer(self, steps: int) -> keras.optimizers.Optimizer:
        """The model that is kept is the mean of the weights over about that many last steps."""
        momentum = 1 - 1 / max(steps, 1)
        return keras.optimizers.AdamW(
            self.learning_rate, self.weight_decay, use_ema=True, ema_momentum=momentum
        )
