from __future__ import annotations

from dataclasses import dataclass

from pydantic import PositiveInt

from rec_tag import layers
from rec_tag.lazy import keras
from rec_tag.models.click.base import ClickNet, ClickSizes
from rec_tag.options import option
from rec_tag.registry import register


@register("dnn", task="click")
@dataclass(frozen=True, kw_only=True)
class Dnn(ClickNet):
    """An MLP on the pooled history and the candidate.

    References:
        Covington, Adams and Sargin (2016), Deep Neural Networks for YouTube Recommendations.
        RecSys.
    """

    units: tuple[PositiveInt, ...] = option(
        (256,), "the hidden layers' sizes", search=[(128,), (512,), (256, 128)], min_length=1
    )

    def build(self, sizes: ClickSizes) -> keras.Model:
        history, candidates = sizes.inputs()
        x = layers.PooledWithCandidate()(history, candidates)
        for units in self.units:
            x = keras.layers.Dense(units, "relu")(x)
        scores = keras.layers.Dense(1, name="score")(x)
        return keras.Model([history, candidates], scores[..., 0], name="dnn")
