"""The training loop: epochs, early stopping, checkpoints."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace

import keras
import numpy as np
import tensorflow as tf

from rec_tag.contracts import Stage
from rec_tag.errors import TrainingError
from rec_tag.progress import logger, track
from rec_tag.training.checkpoints import Checkpoints, numbered, unnumbered
from rec_tag.training.cluster import Cluster, find_cluster
from rec_tag.training.seeds import generator, seeded_layers
from rec_tag.training.steps import Stepper


@dataclass(frozen=True)
class Epoch:
    """What one epoch of one stage measured. A stage that isn't validated has only a loss."""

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


type EpochCallback = Callable[[Epoch, keras.Model], None]


@dataclass(frozen=True)
class Loop:
    """Trains Stages. After each epoch, `callbacks` get its record and the net as validated."""

    seed: int = 0
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    cluster: Cluster = field(default_factory=find_cluster)
    mixed_precision: bool = False
    callbacks: Sequence[EpochCallback] = ()

    def train(self, stage: Stage) -> tuple[keras.Model, list[Epoch]]:
        """Return a plain net with the best epoch's weights, and what each epoch measured."""
        with seeded_layers(self.seed, stage.name):
            stepper = Stepper(stage, self.cluster.strategy, self.mixed_precision)
        measure = stage.monitor(stepper.net) if stage.monitor else None
        epochs, best_weights = self._restore(stepper)

        while not _finished(stage, epochs):
            epoch = self._run_epoch(stepper, len(epochs) + 1)
            with stepper.average.applied():
                if measure:
                    epoch = self._measured(epoch, stage, measure, epochs)
                if epoch.kept:
                    best_weights = stepper.net.get_weights()
            epochs.append(epoch)
            self._save(stepper, epochs, best_weights)
            logger.info(str(epoch))
            for callback in self.callbacks:
                with stepper.average.applied():
                    callback(epoch, stepper.net)

        if best_epoch(epochs) < len(epochs):
            logger.info(
                f"{stage.name}: keeping epoch {best_epoch(epochs)}, the best on validation."
            )
        # Variables made under a strategy can't be exported as they are.
        plain = self.cluster.strategy is tf.distribute.get_strategy()
        net = stepper.net if plain else stage.build()
        net.set_weights(best_weights)
        return net, epochs

    def _run_epoch(self, stepper: Stepper, number: int) -> Epoch:
        stage, seen = stepper.stage, []
        examples = stage.examples(generator(self.seed, f"{stage.name}/{number}"))
        with stepper.epoch(examples) as (steps, losses):
            for loss in track(losses, f"{stage.name}, epoch {number}", steps):
                _require_finite(loss, "loss", stage, number)
                seen.append(loss)
        # No loss would show that the last step made a weight NaN.
        for weight in stepper.net.trainable_variables:
            _require_finite(float(np.sum(weight.numpy())), f"weight {weight.path}", stage, number)
        mean = sum(seen) / len(seen) if seen else math.nan
        _require_finite(mean, "loss", stage, number)
        return Epoch(stage.name, number, mean)

    def _measured(
        self,
        epoch: Epoch,
        stage: Stage,
        measure: Callable[[], tuple[float, float]],
        earlier: list[Epoch],
    ) -> Epoch:
        scores = self.cluster.from_chief(lambda: {"scores": np.array(measure())})["scores"]
        train, valid = map(float, scores)
        _require_finite(valid, f"validation {stage.metric}", stage, epoch.epoch)
        kept = not stage.patience or all(valid > (other.valid or 0.0) for other in earlier)
        return replace(epoch, metric=stage.metric, train=train, valid=valid, kept=kept)

    def _save(self, stepper: Stepper, epochs: list[Epoch], best: list[np.ndarray]) -> None:
        history = np.array(json.dumps([asdict(epoch) for epoch in epochs]))
        arrays = {"epochs": history, **numbered("best", best)}
        if not _finished(stepper.stage, epochs):
            arrays |= numbered("state", [variable.numpy() for variable in stepper.variables])
            arrays |= numbered("average", stepper.average.arrays)
        self.checkpoints.write(stepper.stage.name, arrays)

    def _restore(self, stepper: Stepper) -> tuple[list[Epoch], list[np.ndarray]]:
        stored = self.cluster.from_chief(lambda: self.checkpoints.read(stepper.stage.name) or {})
        if not stored:
            return [], []
        epochs = [Epoch(**epoch) for epoch in json.loads(stored["epochs"].item())]
        if not _finished(stepper.stage, epochs):
            for variable, value in zip(stepper.variables, unnumbered("state", stored), strict=True):
                variable.assign(value)
            stepper.average.arrays = unnumbered("average", stored)
        return epochs, unnumbered("best", stored)


def best_epoch(epochs: list[Epoch]) -> int:
    """The number of the epoch whose weights are kept, or 0 before the first."""
    return max((epoch.epoch for epoch in epochs if epoch.kept), default=0)


def _finished(stage: Stage, epochs: list[Epoch]) -> bool:
    stalled = len(epochs) - best_epoch(epochs)
    return len(epochs) >= stage.epochs or 0 < stage.patience <= stalled


def _require_finite(value: float, what: str, stage: Stage, epoch: int) -> None:
    if not math.isfinite(value):
        raise TrainingError(
            f"The {what} became NaN or infinite in epoch {epoch} of {stage.name}, "
            "so no model was saved. Try a lower --learning-rate."
        )
