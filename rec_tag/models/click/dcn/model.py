from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from pydantic import PositiveInt

from rec_tag import layers
from rec_tag.lazy import keras
from rec_tag.models.click.base import ClickNet, ClickSizes
from rec_tag.options import option
from rec_tag.registry import register


@register("dcn", task="click")
@dataclass(frozen=True, kw_only=True)
class Dcn(ClickNet):
    """Deep & Cross Network: cross layers beside an MLP (Wang et al. 2017, 2021).

    References:
        Wang, Fu, Fu and Wang (2017), Deep & Cross Network for Ad Click Predictions. ADKDD.
        Wang et al. (2021), DCN V2: Improved Deep & Cross Network and Practical Lessons for
        Web-scale Learning to Rank Systems. WWW.
    """

    form: Literal["vector", "matrix"] = option("matrix", "the cross layers of 2017, or of 2021")
    cross_layers: int = option(2, "how many cross layers", search=(1, 4), ge=1)
    units: tuple[PositiveInt, ...] = option(
        (256,), "the MLP's layer sizes", search=[(128,), (256, 128)], min_length=1
    )

    def build(self, sizes: ClickSizes) -> keras.Model:
        from rec_tag.models.click.dcn.cross import Cross

        history, candidates = sizes.inputs()
        first = crossed = deep = layers.PooledWithCandidate()(history, candidates)
        for _ in range(self.cross_layers):
            crossed = Cross(matrix=self.form == "matrix")(first, crossed)
        for units in self.units:
            deep = keras.layers.Dense(units, "relu")(deep)
        scores = keras.layers.Dense(1, name="score")(keras.layers.Concatenate()([crossed, deep]))
        return keras.Model([history, candidates], scores[..., 0], name="dcn")
