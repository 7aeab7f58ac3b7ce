from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from rec_tag.lazy import keras
from rec_tag.options import option
from rec_tag.registry import register
from rec_tag.tasks.click.nets import ClickNet, ClickSizes


@register("rnn", task="click")
@dataclass(frozen=True, kw_only=True)
class Rnn(ClickNet):
    """A recurrent cell reads the latest clicks, then the candidate as its last step."""

    cell: Literal["rnn", "gru", "lstm"] = option("lstm", "the recurrent cell")
    units: int = option(128, "the size of the cell's state", ge=1)
    l2: float = option(0.0, "L2 penalty on the cell's weights", ge=0)
    history: int = 5

    def build(self, sizes: ClickSizes) -> keras.Model:
        from rec_tag.layers.recurrent import HistoryThenCandidate, recurrent

        penalty = keras.regularizers.L2(self.l2) if self.l2 else None
        rnn = recurrent(
            self.cell,
            self.units,
            kernel_regularizer=penalty,
            recurrent_regularizer=penalty,
            return_state=True,
        )
        history, candidates = sizes.inputs()
        last_output = HistoryThenCandidate(rnn, name="recurrent")(history, candidates)
        scores = keras.layers.Dense(1, name="score")(last_output)
        return keras.Model([history, candidates], scores[..., 0], name=self.cell)
