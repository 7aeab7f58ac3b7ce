"""Recurrent layers that train with cuDNN on a GPU, and export without it."""

from typing import Any, Literal

import keras
import tensorflow as tf


def recurrent(cell: Literal["rnn", "gru", "lstm"], units: int, **settings: Any) -> keras.layers.RNN:
    """A recurrent layer whose export serves on any machine. `settings` are Keras's own."""
    return {"rnn": SimpleRNN, "gru": GRU, "lstm": LSTM}[cell](units, **settings)


class _Masking(keras.layers.Layer):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.supports_masking = True  # It does, but Keras says not, and warns at each masked call.


class _CudnnInTraining(keras.layers.RNN):
    """Uses cuDNN only for calls with `training=True`: its op would need a GPU to serve."""

    def inner_loop(
        self, sequences: Any, initial_state: Any, mask: Any, training: bool = False
    ) -> tuple[Any, Any, Any]:
        if not (training and _has_gpu()):
            return keras.layers.RNN.inner_loop(self, sequences, initial_state, mask, training)
        if mask is None:
            return self._kernel_loop(sequences, initial_state, None)

        # cuDNN takes only rows that have a step, with their padding at the end.
        mask = tf.nest.flatten(mask)[0]
        width, lengths = tf.shape(mask)[1], tf.reduce_sum(tf.cast(mask, tf.int32), axis=1)
        order = tf.argsort(tf.cast(~mask, tf.int32), stable=True)
        last, outputs, states = self._kernel_loop(
            tf.gather(sequences, order, batch_dims=1),
            initial_state,
            tf.sequence_mask(tf.maximum(lengths, 1), width),
        )
        empty = (lengths == 0)[:, None]
        states = [tf.where(empty, *pair) for pair in zip(initial_state, states, strict=True)]
        if self.return_sequences:
            outputs = self._unpacked(outputs, mask, lengths)
        return tf.where(empty, 0.0, last), outputs, states

    def _kernel_loop(self, sequences: Any, initial_state: Any, mask: Any) -> tuple[Any, Any, Any]:
        """The loop of Keras's LSTM or GRU, which comes next in a subclass's order of bases."""
        return super().inner_loop(sequences, initial_state, mask, training=True)

    def _unpacked(self, outputs: Any, mask: Any, lengths: Any) -> Any:
        """Each output back at its step. As in Keras, padding gets the output before it, or 0."""
        mask = mask[:, ::-1] if self.go_backwards else mask
        steps = tf.cumsum(tf.cast(mask, tf.int32), axis=1)
        skipped = tf.shape(mask)[1] - lengths[:, None] if self.go_backwards else 0
        outputs = tf.gather(outputs, tf.maximum(skipped + steps - 1, 0), batch_dims=1)
        return tf.where((mask if self.zero_output_for_mask else steps > 0)[..., None], outputs, 0.0)


@keras.saving.register_keras_serializable("rec_tag")
class SimpleRNN(_Masking, keras.layers.SimpleRNN):
    """Keras's SimpleRNN, which cuDNN doesn't run."""


@keras.saving.register_keras_serializable("rec_tag")
class LSTM(_Masking, _CudnnInTraining, keras.layers.LSTM):
    """Keras's LSTM, with cuDNN in training alone."""


@keras.saving.register_keras_serializable("rec_tag")
class GRU(_Masking, _CudnnInTraining, keras.layers.GRU):
    """Keras's GRU, with cuDNN in training alone."""


@keras.saving.register_keras_serializable("rec_tag")
class Bidirectional(_Masking, keras.layers.Bidirectional):
    """Keras's Bidirectional, without its false warning about masks."""


def _has_gpu() -> bool:
    return bool(tf.config.list_logical_devices("GPU"))
