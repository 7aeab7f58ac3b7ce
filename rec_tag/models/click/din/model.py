from __future__ import annotations

from dataclasses import dataclass

from pydantic import PositiveInt

from rec_tag import layers
from rec_tag.lazy import keras
from rec_tag.models.click.base import ClickNet, ClickSizes
from rec_tag.options import option
from rec_tag.registry import register


@register("din", task="click")
@dataclass(frozen=True, kw_only=True)
class Din(ClickNet):
    """Deep Interest Network: each candidate weighs the clicks anew (Zhou et al. 2018).

    References:
        Zhou et al. (2018), Deep Interest Network for Click-Through Rate Prediction. KDD.
    """

    attention_units: tuple[PositiveInt, ...] = option(
        (16, 8),
        "the layer sizes of the MLP that weighs the clicks; the paper's 80,40 are much slower",
        search=[(32, 16), (80, 40)],
        min_length=1,
    )
    normalize: bool = option(False, "make the weights sum to one, with a softmax")
    units: tuple[PositiveInt, ...] = option((200, 80), "the last MLP's layer sizes", min_length=1)

    def build(self, sizes: ClickSizes) -> keras.Model:
        from rec_tag.models.click.din.activation_unit import Dice, InterestInCandidate

        history, candidates = sizes.inputs()
        weigh = InterestInCandidate(self.attention_units, self.normalize, name="interest")
        interest = weigh(history, candidates)
        if not self.normalize:  # More clicks still weigh more, but fifty don't drown the candidate.
            interest /= layers.root_of_count(history)
        x = keras.layers.Concatenate()([interest, candidates])
        for units in self.units:
            x = Dice()(keras.layers.Dense(units)(x))
        scores = keras.layers.Dense(1, name="score")(x)
        return keras.Model([history, candidates], scores[..., 0], name="din")
