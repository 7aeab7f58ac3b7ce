from __future__ import annotations

from dataclasses import dataclass

from pydantic import PositiveInt

from rec_tag import layers
from rec_tag.lazy import keras
from rec_tag.models.click.base import ClickNet, ClickSizes
from rec_tag.options import option
from rec_tag.registry import register


@register("deep_crossing", task="click")
@dataclass(frozen=True, kw_only=True)
class DeepCrossing(ClickNet):
    """Residual units on the pooled history and the candidate (Shan et al. 2016).

    References:
        Shan et al. (2016), Deep Crossing: Web-Scale Modeling without Manually Crafted Combinatorial
        Features. KDD.
    """

    units: tuple[PositiveInt, ...] = option((256, 256), "each unit's inner size", min_length=1)

    def build(self, sizes: ClickSizes) -> keras.Model:
        history, candidates = sizes.inputs()
        x = layers.PooledWithCandidate()(history, candidates)
        for units in self.units:
            change = keras.layers.Dense(x.shape[-1])(keras.layers.Dense(units, "relu")(x))
            x = keras.layers.ReLU()(x + change)
        scores = keras.layers.Dense(1, name="score")(x)
        return keras.Model([history, candidates], scores[..., 0], name="deep_crossing")
