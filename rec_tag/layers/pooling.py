"""Max pooling over texts of any length. `present` [B, T] is False at padding, which ends a row."""

from typing import Any

import keras
from keras import ops


def filled(states: Any, present: Any, value: float = 0.0) -> Any:
    """`states` [B, T, ...] with `value` at padding."""
    for _ in states.shape[2:]:
        present = ops.expand_dims(present, -1)
    return ops.where(present, states, value)


@keras.saving.register_keras_serializable("rec_tag")
class MaxOverTime(keras.layers.Layer):
    """[B, T, ...] to [B, ...]. A row with nothing present gives zeros."""

    def call(self, states: Any, present: Any) -> Any:
        highest = ops.max(filled(states, present, -1e9), axis=1, keepdims=True)
        return filled(highest, present[:, :1])[:, 0]

    def compute_output_shape(self, states_shape: tuple) -> tuple:
        return (states_shape[0], *states_shape[2:])


@keras.saving.register_keras_serializable("rec_tag")
class LocalMaxPooling(keras.layers.Layer):
    """Pools [B, T, F] in runs of `size`, or [B, T, D, F] in squares. Also gives the new `present`.

    Windows start at the first token. Keras's own would drop a text's end or, with "same" padding,
    shift with the length of the batch's longest text.
    """

    def __init__(self, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = size

    def call(self, states: Any, present: Any) -> tuple[Any, Any]:
        lacking = [(0, -length % self.size) for length in ops.shape(states)[1:-1]]
        whole = ops.pad(filled(states, present, -1e9), [(0, 0), *lacking, (0, 0)], "constant", -1e9)
        present = present[:, :: self.size]
        return filled(ops.max_pool(whole, self.size), present), present

    def compute_output_spec(self, states: Any, present: Any) -> tuple[Any, Any]:
        batch, *lengths, filters = states.shape
        lengths = [length and -(-length // self.size) for length in lengths]
        return (
            keras.KerasTensor((batch, *lengths, filters), states.dtype),
            keras.KerasTensor((batch, lengths[0]), "bool"),
        )

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "size": self.size}
