"""The Context that Recipes are handed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from rec_tag.contracts import Arrays, Recipe, Split, Stage, TextEncoder
from rec_tag.text.cache import cached_vectors
from rec_tag.training.checkpoints import Checkpoints
from rec_tag.training.loop import Epoch, best_epoch, train
from rec_tag.training.seeds import generator
from rec_tag.training.steps import choose_strategy


@dataclass(frozen=True)
class Run:
    """Members and the refit get copies that share the record of what was trained and tuned."""

    seed: int = 0
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    strategy: tf.distribute.Strategy = field(default_factory=choose_strategy)
    scope: str = ""
    refitting: bool = False
    stages: dict[str, list[Epoch]] = field(default_factory=dict)
    tunings: dict[str, Arrays] = field(default_factory=dict)

    @property
    def history(self) -> list[Epoch]:
        return [epoch for epochs in self.stages.values() for epoch in epochs]

    def for_refit(self) -> "Run":
        return replace(self, refitting=True)

    def rng(self, name: str) -> np.random.Generator:
        return generator(self.seed, self.scope + name)

    def train(self, stage: Stage) -> keras.Model:
        name = self.scope + stage.name
        if self.refitting:
            epochs = best_epoch(self.stages[name]) if name in self.stages else stage.epochs
            stage = replace(stage, name=f"refit/{name}", epochs=epochs, monitor=None)
            return train(stage, self.seed, self.strategy, self.checkpoints)[0]
        if name in self.stages:
            raise ValueError(f"Two stages of one fit are named {name!r}.")
        net, self.stages[name] = train(
            replace(stage, name=name), self.seed, self.strategy, self.checkpoints
        )
        return net

    def fit(self, name: str, recipe: Recipe, split: Split) -> Any:
        return recipe.fit(replace(self, scope=f"{self.scope}{name}/"), split)

    def once(self, name: str, step: Callable[[], Arrays]) -> Arrays:
        key = f"{'refit/' if self.refitting else ''}{self.scope}{name}.step"
        if (stored := self.checkpoints.read(key)) is not None:
            return stored
        arrays = step()
        self.checkpoints.write(key, arrays)
        return arrays

    def tuned(self, name: str, step: Callable[[], Arrays]) -> Arrays:
        if self.scope + name not in self.tunings:
            self.tunings[self.scope + name] = self.once(name, step)
        return self.tunings[self.scope + name]

    def vectors(self, encoder: TextEncoder, texts: Sequence[str]) -> np.ndarray:
        return cached_vectors(encoder, texts)
