"""Storing a float32 variable in 16 bits, where that loses nothing.

A model opts in by rounding its weights with `ops.round_to_half`. They are widened once, as the
SavedModel loads, because a CPU multiplies float16 slowly.
"""

import weakref
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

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


def free_with(owner: object, resources: Iterable[Any]) -> None:
    """Free the widened weights among a loaded model's `resources`, once its `owner` is gone.

    They can't have a `_destroy_resource`: saving a loaded model would call it, through a copy.
    """
    for resource in resources:
        if hasattr(resource, "stored"):
            destroy = partial(tf.raw_ops.DestroyResourceOp, resource=resource.resource_handle)
            weakref.finalize(owner, _eagerly, destroy).atexit = False


def _eagerly(step: Callable[[], object]) -> None:
    with tf.init_scope():  # Garbage may be collected while a graph is being traced.
        step()


def narrowed(variable: tf.Variable, name: str) -> tf.Variable | HalfPrecisionVariable:
    """What to save for a `variable` that never changes. `name` is unique in the model."""
    if variable.dtype != tf.float32 or (variable.shape.num_elements() or 0) < MIN_SIZE:
        return variable
    values = variable.value()
    is_exact = tf.reduce_all(tf.cast(tf.cast(values, tf.float16), tf.float32) == values)
    return HalfPrecisionVariable(variable, name) if is_exact else variable
