"""The Context that Recipes are handed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import keras
import numpy as np

from rec_tag.contracts import Arrays, Recipe, RowStep, Split, Stage, TextEncoder
from rec_tag.encoders.cache import cached_vectors
from rec_tag.training.loop import Epoch, Loop, best_epoch
from rec_tag.training.seeds import generator


@dataclass(frozen=True)
class Run:
    """The implementation of `contracts.Context`, which documents the methods.

    An ensemble's members and the refit get copies that share the record of what was trained and
    tuned.
    """

    loop: Loop = field(default_factory=Loop)
    scope: str = ""
    refitting: bool = False
    stages: dict[str, list[Epoch]] = field(default_factory=dict)
    tunings: dict[str, Arrays] = field(default_factory=dict)

    @property
    def history(self) -> list[Epoch]:
        return [epoch for epochs in self.stages.values() for epoch in epochs]

    def for_refit(self) -> Run:
        return replace(self, refitting=True)

    def rng(self, name: str) -> np.random.Generator:
        return generator(self.loop.seed, self.scope + name)

    def train(self, stage: Stage) -> keras.Model:
        name = self.scope + stage.name
        if self.refitting:
            epochs = best_epoch(self.stages[name]) if name in self.stages else stage.epochs
            stage = replace(stage, name=f"refit/{name}", epochs=epochs, monitor=None)
            return self.loop.train(stage)[0]
        if name in self.stages:
            raise ValueError(f"Two stages of one fit are named {name!r}.")
        net, self.stages[name] = self.loop.train(replace(stage, name=name))
        return net

    def fit(self, name: str, recipe: Recipe, split: Split) -> Any:
        return recipe.adapted(split.train).fit(self.within(name), split)

    def within(self, name: str) -> Run:
        return replace(self, scope=f"{self.scope}{name}/")

    def checkpointed(self, name: str, step: Callable[[], Arrays]) -> Arrays:
        key = f"{'refit/' if self.refitting else ''}{self.scope}{name}.step"

        def stored_or_run() -> Arrays:
            if (stored := self.loop.checkpoints.read(key)) is not None:
                return stored
            arrays = step()
            self.loop.checkpoints.write(key, arrays)
            return arrays

        return self.loop.cluster.from_chief(stored_or_run)

    def frozen_on_refit(self, name: str, step: Callable[[], Arrays]) -> Arrays:
        if self.scope + name not in self.tunings:
            self.tunings[self.scope + name] = self.checkpointed(name, step)
        return self.tunings[self.scope + name]

    def shared(self, step: RowStep, count: int) -> list[np.ndarray]:
        return self.loop.cluster.shared(step, count)

    def vectors(self, encoder: TextEncoder, texts: Sequence[str]) -> np.ndarray:
        return cached_vectors(_SharedEncoder(encoder, self), texts, self.loop.cluster.everywhere)


class _SharedEncoder:
    """Each worker encodes a share of the texts."""

    def __init__(self, encoder: TextEncoder, run: Run) -> None:
        self.encoder, self.run = encoder, run
        self.key, self.dimensions = encoder.key, encoder.dimensions

    def encode_all(self, texts: Sequence[str]) -> np.ndarray:
        def encode(rows: np.ndarray) -> list[np.ndarray]:
            return [self.encoder.encode_all([texts[row] for row in rows])]

        return self.run.shared(encode, len(texts))[0]
