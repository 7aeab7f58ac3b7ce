"""The training loop: epochs, early stopping, checkpoints."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass

import keras
import numpy as np
import tensorflow as tf

from rec_tag.contracts import Stage
from rec_tag.errors import TrainingError
from rec_tag.progress import log, track
from rec_tag.training.checkpoints import Checkpoints, numbered, unnumbered
from rec_tag.training.seeds import generator, seeded_layers
from rec_tag.training.steps import Stepper


@dataclass(frozen=True)
class Epoch:
    stage: str
    epoch: int
    loss: float
    metric: str | None = None
    train: float | None = None
    valid: float | None = None
    kept: bool = True  # Were these the best weights so far?

    def __str__(self) -> str:
        line = f"{self.stage}, epoch {self.epoch}: loss {self.loss:.4f}"
        if self.valid is None:
            return line
        return f"{line}, {self.metric} {self.train:.4f} on training, {self.valid:.4f} on validation"


def best_epoch(epochs: list[Epoch]) -> int:
    return max((epoch.epoch for epoch in epochs if epoch.kept), default=0)


def train(
    stage: Stage, seed: int, strategy: tf.distribute.Strategy, checkpoints: Checkpoints
) -> tuple[keras.Model, list[Epoch]]:
    """Return a plain net with the best epoch's weights, and what each epoch measured."""
    with seeded_layers(seed, stage.name):
        stepper = Stepper(stage, strategy)
    measure = stage.monitor(stepper.net) if stage.monitor else None
    epochs, best_weights = _restore(stepper, checkpoints)

    while not _finished(stage, epochs):
        number = len(epochs) + 1
        loss = _run_epoch(stepper, seed, number)
        with _averaged_weights(stepper):
            epoch = Epoch(stage.name, number, loss)
            if measure:
                on_train, on_valid = map(float, measure())
                _require_finite(on_valid, f"validation {stage.metric}", stage, number)
                kept = not stage.patience or all(on_valid > (e.valid or 0.0) for e in epochs)
                epoch = Epoch(stage.name, number, loss, stage.metric, on_train, on_valid, kept)
            if epoch.kept:
                best_weights = stepper.net.get_weights()
        epochs.append(epoch)
        _save(stepper, checkpoints, epochs, best_weights)
        log.info(str(epoch))

    if best_epoch(epochs) < len(epochs):
        log.info(f"{stage.name}: keeping epoch {best_epoch(epochs)}, the best on validation.")
    # Variables made under a strategy can't be exported as they are.
    net = stepper.net if strategy is tf.distribute.get_strategy() else stage.build()
    net.set_weights(best_weights)
    return net, epochs


def _finished(stage: Stage, epochs: list[Epoch]) -> bool:
    stalled = len(epochs) - best_epoch(epochs)
    return len(epochs) >= stage.epochs or 0 < stage.patience <= stalled


def _run_epoch(stepper: Stepper, seed: int, number: int) -> float:
    stage = stepper.stage
    steps, losses = stepper.epoch(stage.examples(generator(seed, f"{stage.name}/{number}")))
    total = 0.0
    for loss in track(losses, f"{stage.name}, epoch {number}", steps):
        _require_finite(loss, "loss", stage, number)
        total += loss
    # The last step's damage would show in no loss.
    for weight in stepper.net.trainable_variables:
        _require_finite(float(np.sum(weight.numpy())), f"weight {weight.path}", stage, number)
    return total / steps


def _require_finite(value: float, what: str, stage: Stage, epoch: int) -> None:
    if not math.isfinite(value):
        raise TrainingError(
            f"The {what} became NaN or infinite in epoch {epoch} of {stage.name}, "
            "so no model was saved. Try a lower --learning-rate."
        )


@contextmanager
def _averaged_weights(stepper: Stepper) -> Iterator[None]:
    """Where the optimizer keeps a moving average of the weights, that is the model to keep."""
    if not stepper.optimizer.use_ema:
        yield
        return
    current = stepper.net.get_weights()
    stepper.optimizer.finalize_variable_values(stepper.net.trainable_variables)
    yield
    stepper.net.set_weights(current)


def _save(
    stepper: Stepper, checkpoints: Checkpoints, epochs: list[Epoch], best: list[np.ndarray]
) -> None:
    state = numbered("state", [variable.numpy() for variable in stepper.variables])
    history = np.array(json.dumps([asdict(epoch) for epoch in epochs]))
    checkpoints.write(stepper.stage.name, {"epochs": history, **state, **numbered("best", best)})


def _restore(stepper: Stepper, checkpoints: Checkpoints) -> tuple[list[Epoch], list[np.ndarray]]:
    stored = checkpoints.read(stepper.stage.name)
    if stored is None:
        return [], stepper.net.get_weights()
    for variable, value in zip(stepper.variables, unnumbered("state", stored), strict=True):
        variable.assign(value)
    epochs = [Epoch(**epoch) for epoch in json.loads(stored["epochs"].item())]
    return epochs, unnumbered("best", stored)
