"""A column as the inputs of a linear model: its common values, and ramps along its numbers."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import tensorflow as tf
from sklearn.tree import DecisionTreeRegressor

from rec_tag.models.parts.features.cells import CellReader
from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.hashing import HashIndex
from rec_tag.ops.ragged import row_numbers

MIN_ROWS = 5  # A rarer value, such as a customer's name, is not stored.
MAX_RAMPS, MAX_STEPS = 8, 7
STEP_EVIDENCE = 15  # A chi-squared that the best of many cuts rarely reaches by chance.


class Encoded(NamedTuple):
    inputs: tf.SparseTensor  # [B, size], in no order. A row of an absent cell is empty.
    is_absent: tf.Tensor  # [B]: the cell is empty, or has nothing that training knew.


class ColumnEncoder:
    """Ramps rise from 0 to 1: one over the whole range, some between quantiles, and sharp steps.

    Args:
        cells: [N] str, of the training rows.
        records: [N] numbers, equal for rows that count once towards MIN_ROWS.
        targets: [N, labels] of 0 and 1. The steps are where they change.
        most_values: How many values to keep at most.
    """

    def __init__(
        self, cells: np.ndarray, records: np.ndarray, targets: np.ndarray, most_values: int
    ) -> None:
        self.reader = CellReader.of(cells)
        numbers, values = self.reader(tf.constant(cells, tf.string))
        pairs = pd.DataFrame({"value": values.values, "record": records[row_numbers(values)]})
        counts = pairs.drop_duplicates()["value"].value_counts()
        common = np.sort(counts[counts >= MIN_ROWS].index[:most_values].to_numpy(np.int64))
        self.index = HashIndex(common)
        # If rare values are common, they and unseen ones share an input. If not, they are absent.
        self.has_other = bool(counts.drop(common).sum() >= 4 * MIN_ROWS)

        has_number = ~np.isnan(numbers) & (self.reader.type == "number")
        kinds = _ramps(numbers.numpy()[has_number], targets[has_number])
        starts, ends = np.reshape([ramp for kind in kinds for ramp in kind], (-1, 2)).T
        self.starts = FrozenArray(starts, np.float64)
        self.widths = FrozenArray(np.maximum(ends - starts, 1e-12), np.float64)
        self.value_count = len(common) + self.has_other
        self.size = self.value_count + len(starts)
        # The inputs of one block share a penalty.
        self.block_sizes = [size for size in (self.value_count, *map(len, kinds)) if size]

    def __call__(self, cells: tf.Tensor) -> Encoded:
        numbers, values = self.reader(cells)
        places = self.index(values.values)
        if self.has_other:
            places = tf.where(places < 0, tf.constant(self.value_count - 1, tf.int64), places)
        known = tf.stack([row_numbers(values), places], axis=1)[places >= 0]
        rises = (numbers[:, None] - self.starts.all) / self.widths.all
        ramps = tf.where(~tf.math.is_nan(rises))
        # From -0.5 to 0.5, so that a missing number lies in the middle.
        heights = tf.cast(tf.clip_by_value(tf.gather_nd(rises, ramps), 0, 1), tf.float32) - 0.5
        inputs = tf.SparseTensor(
            tf.concat([known, ramps + tf.constant([0, self.value_count], tf.int64)], axis=0),
            tf.concat([tf.ones(tf.shape(known)[:1]), heights], axis=0),
            [tf.size(cells, tf.int64), self.size],
        )
        filled = tf.cast(inputs.indices[:, 0], tf.int32)
        return Encoded(inputs, tf.math.bincount(filled, minlength=tf.size(cells)) == 0)


def _ramps(numbers: np.ndarray, targets: np.ndarray) -> list[list[tuple[float, float]]]:
    """The start and end of each, in blocks. No end is among the few highest or lowest numbers."""
    if len(numbers) < 4 * MIN_ROWS:
        return []
    tail = max(0.01, MIN_ROWS / len(numbers))
    knots = np.unique(np.quantile(numbers, np.linspace(tail, 1 - tail, MAX_RAMPS + 1)))
    tree = DecisionTreeRegressor(
        max_leaf_nodes=MAX_STEPS + 1,
        min_samples_leaf=MIN_ROWS,
        min_impurity_decrease=targets.var(0).mean()
        * (1 + STEP_EVIDENCE / np.sqrt(targets.shape[1]))
        / len(numbers),
        random_state=0,
    )
    # On ranks, because a tree rounds its inputs to float32.
    distinct, ranks = np.unique(numbers, return_inverse=True)
    nodes = tree.fit(ranks[:, None], targets).tree_
    below = nodes.threshold[nodes.children_left >= 0].astype(int)
    steps = [[(cut, cut)] for cut in (distinct[below] + distinct[below + 1]) / 2]
    return [[(knots[0], knots[-1])], list(pairwise(knots)), *steps]
