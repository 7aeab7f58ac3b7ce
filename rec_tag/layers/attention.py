"""Pooling a sequence by learned weights."""

from typing import Any

import keras
from keras import ops

_MASKED = -1e4  # Finite in float16 too, or the softmax of an empty row would be NaN.


@keras.saving.register_keras_serializable("rec_tag")
class AttentionPooling(keras.layers.Layer):
    """The sum of the states h, weighted by softmax of v′ tanh(U h + W context).

    States are [B, T, D], the mask `present` [B, T] and the optional context [B, K]. A row with
    nothing present gives zeros.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.of_state = keras.layers.Dense(units)
        self.of_context = keras.layers.Dense(units, use_bias=False)
        self.energy = keras.layers.Dense(1, use_bias=False)

    def build(self, states_shape: tuple, present_shape: tuple, context_shape: Any = None) -> None:
        self.of_state.build(states_shape)
        self.energy.build((*states_shape[:-1], self.units))
        if context_shape is not None:
            self.of_context.build(context_shape)

    def call(self, states: Any, present: Any, context: Any = None) -> Any:
        hidden = self.of_state(states)
        if context is not None:
            hidden += self.of_context(context)[:, None]
        energies = ops.where(present, self.energy(ops.tanh(hidden))[..., 0], _MASKED)
        weights = ops.softmax(energies) * ops.cast(present, states.dtype)
        return ops.einsum("bt,btd->bd", weights, states)

    def compute_output_shape(self, states_shape: tuple) -> tuple:
        return (states_shape[0], states_shape[-1])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}
