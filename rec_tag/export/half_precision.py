"""Storing a float32 variable in 16 bits, where that loses nothing.

A model opts in by rounding its weights with `ops.round_to_half`. They are widened once, as the
SavedModel loads, because a CPU multiplies float16 slowly.
"""

import numpy as np
import tensorflow as tf

MIN_SIZE = 2**16  # Each one adds three functions to the graph, which slows loading.


class HalfPrecisionVariable(tf.saved_model.experimental.TrackableResource, tf.Module):
    """Takes the place of `variable` in every function that is saved beside it."""

    def __init__(self, variable: tf.Variable, name: str) -> None:
        tf.saved_model.experimental.TrackableResource.__init__(self)
        self.stored = tf.Variable(variable.numpy().astype(np.float16), trainable=False)
        self._shared_name, self._resource_handle = name, variable.handle

    def _create_resource(self) -> tf.Tensor:
        return tf.raw_ops.VarHandleOp(
            dtype=tf.float32, shape=self.stored.shape, shared_name=self._shared_name
        )

    def _initialize(self) -> tf.Operation:
        widened = tf.cast(self.stored, tf.float32)
        return tf.raw_ops.AssignVariableOp(resource=self.resource_handle, value=widened)

    def _destroy_resource(self) -> None:
        tf.raw_ops.DestroyResourceOp(resource=self.resource_handle)

    def __del__(self) -> None:
        """Only a loaded copy owns its resource. This one's belongs to the running model."""


def narrowed(variable: tf.Variable, name: str) -> tf.Variable | HalfPrecisionVariable:
    """What to save for a `variable` that never changes. `name` is unique in the model."""
    if variable.dtype != tf.float32 or (variable.shape.num_elements() or 0) < MIN_SIZE:
        return variable
    values = variable.value()
    is_exact = tf.reduce_all(tf.cast(tf.cast(values, tf.float16), tf.float32) == values)
    return HalfPrecisionVariable(variable, name) if is_exact else variable
