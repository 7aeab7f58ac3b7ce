"""Adam for an output layer that is far larger than what one step reads of it."""

from typing import Any

import keras
import tensorflow as tf

from rec_tag.layers.optimizers import FusedAdam


class LazyAdam(FusedAdam):
    """Adam that moves only the rows that have a gradient. Keras's own moves all, at every step."""

    def update_step(self, gradient: Any, variable: tf.Variable, learning_rate: Any) -> None:
        if not isinstance(gradient, tf.IndexedSlices):
            return super().update_step(gradient, variable, learning_rate)
        rows, which = tf.unique(gradient.indices)
        gradient = tf.math.unsorted_segment_sum(gradient.values, which, tf.size(rows))

        def averaged(moments: list[keras.Variable], new: tf.Tensor, beta: float) -> tf.Tensor:
            moment = moments[self._get_variable_index(variable)]
            mean = beta * tf.gather(moment.value, rows) + (1 - beta) * new
            self.assign(moment, tf.IndexedSlices(mean, rows))
            return mean

        momentum = averaged(self._momentums, gradient, self.beta_1)
        velocity = averaged(self._velocities, tf.square(gradient), self.beta_2)
        step = tf.cast(self.iterations + 1, tf.float32)
        rate = learning_rate * tf.sqrt(1 - self.beta_2**step) / (1 - self.beta_1**step)
        change = rate * momentum / (tf.sqrt(velocity) + self.epsilon)
        return self.assign_sub(variable, tf.IndexedSlices(change, rows))
