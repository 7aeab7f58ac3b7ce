"""A moving average of a net's weights, which is steadier than the weights after any one step."""

from collections.abc import Iterator
from contextlib import contextmanager

import keras

UPDATES_PER_SPAN = 12  # Neighbouring steps hardly differ, and each update reads every weight.


class MovingAverage:
    """An exponential moving average over about `span` steps. A `span` of 0 turns it off.

    Early in training it covers about the last third of the steps taken.
    """

    def __init__(self, net: keras.Model, span: float) -> None:
        self.variables = net.trainable_variables if span > 1 else []
        self.arrays = [variable.numpy().copy() for variable in self.variables]
        self.span = max(span, 1)
        self.stride = max(int(span / UPDATES_PER_SPAN), 1)

    def update(self, steps_taken: int) -> None:
        """Call this after each step. It reads the weights only once in every few."""
        if steps_taken % self.stride:
            return
        rate = min(self.stride * max(1 / self.span, 3 / (steps_taken + 2 * self.stride)), 1)
        for average, variable in zip(self.arrays, self.variables, strict=True):
            average += rate * (variable.numpy() - average)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Inside the block the net has the averaged weights."""
        current = [variable.numpy() for variable in self.variables]
        for variable, average in zip(self.variables, self.arrays, strict=True):
            variable.assign(average.copy())
        yield
        for variable, weights in zip(self.variables, current, strict=True):
            variable.assign(weights)
