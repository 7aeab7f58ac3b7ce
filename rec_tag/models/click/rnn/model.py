from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from rec_tag import layers
from rec_tag.lazy import keras
from rec_tag.models.click.base import ClickNet, ClickSizes
from rec_tag.options import option
from rec_tag.registry import register


@register("rnn", task="click")
@dataclass(frozen=True, kw_only=True)
class Rnn(ClickNet):
    """A recurrent cell reads the latest clicks, then the candidate as its last step.

    References:
        Okura, Tagami, Ono and Tajima (2017), Embedding-based News Recommendation for Millions of
        Users. KDD. Its recurrent user model is scored by a dot product; here the candidate is the
        last step.
    """

    cell: Literal["rnn", "gru", "lstm"] = option("lstm", "the recurrent cell")
    units: int = option(128, "the size of the cell's state", search=[64, 256], ge=1)
    l2: float = option(0.0, "L2 penalty on the cell's weights", ge=0)
    history: int = 5

    def build(self, sizes: ClickSizes) -> keras.Model:
        from rec_tag.models.click.rnn.candidate_step import HistoryThenCandidate

        penalty = keras.regularizers.L2(self.l2) if self.l2 else None
        rnn = layers.recurrent.recurrent(
            self.cell,
            self.units,
            kernel_regularizer=penalty,
            recurrent_regularizer=penalty,
            return_state=True,
            **_long_memory(self.cell, self.units),
        )
        history, candidates = sizes.inputs()
        last_output = HistoryThenCandidate(rnn, name="recurrent")(history, candidates)
        # The outputs start small, and small weights on them would leave the cell little gradient.
        bold = keras.initializers.RandomNormal(stddev=0.5)
        scores = keras.layers.Dense(1, kernel_initializer=bold, name="score")(last_output)
        return keras.Model([history, candidates], scores[..., 0], name=self.cell)


def _long_memory(cell: str, units: int) -> dict[str, Any]:
    """Initial weights with which the cell adds the clicks up. Keras's own soon forget them."""
    start = keras.initializers

    def gates(*biases: float | list[float]) -> Any:
        return start.Constant(np.repeat(biases, units, axis=-1).tolist())

    small = {"kernel_initializer": start.VarianceScaling(0.1)}
    if cell == "lstm":  # Input, forget, cell and output.
        biases = {"bias_initializer": gates(-2, 4, 0, 0), "unit_forget_bias": False}
        return {**small, "recurrent_initializer": "zeros", **biases}
    if cell == "gru":  # Update, reset and candidate; on the input, and on the state.
        biases = {"bias_initializer": gates([3, 0, 0], [0, 0, 0])}
        return {**small, "recurrent_initializer": "zeros", **biases}
    return {**small, "recurrent_initializer": start.Identity(0.9)}
