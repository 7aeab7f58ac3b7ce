"""A recurrent net whose last step differs by candidate."""

from typing import Any

import keras
from keras import ops

from rec_tag.layers.history import present


@keras.saving.register_keras_serializable("rec_tag")
class HistoryThenCandidate(keras.layers.Layer):
    """The last output of `rnn` over the history followed by each candidate, [B, C, units].

    The history runs once, and all the candidates take their step from its state.
    """

    def __init__(self, rnn: keras.layers.RNN, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rnn = rnn

    def build(self, history_shape: tuple, candidates_shape: tuple) -> None:
        self.rnn.build(history_shape)

    def call(self, history: Any, candidates: Any, training: bool = False) -> Any:

        _, *state = self.rnn(history, mask=present(history), training=training)
        batch, count, dimensions = ops.shape(candidates)
        state = [ops.repeat(part, count, axis=0) for part in state]  # [B * C, units]
        output, _ = self.rnn.cell(
            ops.reshape(candidates, (-1, dimensions)), state, training=training
        )
        return ops.reshape(output, (batch, count, self.rnn.cell.units))

    def compute_output_shape(self, history_shape: tuple, candidates_shape: tuple) -> tuple:
        return (*candidates_shape[:2], self.rnn.cell.units)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "rnn": keras.saving.serialize_keras_object(self.rnn)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> HistoryThenCandidate:
        return cls(**{**config, "rnn": keras.saving.deserialize_keras_object(config["rnn"])})
