"""Recurrent layers that can be exported."""

from typing import Any, Literal

import keras


def recurrent(cell: Literal["rnn", "gru", "lstm"], units: int, **settings: Any) -> keras.layers.RNN:
    """A recurrent layer that exports to any machine: cuDNN's op would need a GPU to serve."""
    if cell == "rnn":
        layer = keras.layers.SimpleRNN(units, **settings)
    else:
        kind = keras.layers.GRU if cell == "gru" else keras.layers.LSTM
        layer = kind(units, use_cudnn=False, **settings)
    layer.supports_masking = True  # It does, but Keras says not, and warns at each masked call.
    return layer
