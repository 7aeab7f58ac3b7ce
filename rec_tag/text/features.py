"""A net's inputs: made once for all the training texts, then gathered batch by batch."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from rec_tag.ops.ragged import row_numbers
from rec_tag.text.batches import Texts, map_texts

# Cleaned texts [B] to a dense, ragged or 2-d sparse tensor, or a dict of them, a row per text.
Featurizer = Callable[[tf.Tensor], Any]


def padded(features: Any) -> Any:
    """What a net takes: ragged features padded with zeros to the batch's longest."""
    return tf.nest.map_structure(
        lambda part: part.to_tensor() if isinstance(part, tf.RaggedTensor) else part, features
    )


class FeatureStore:
    def __init__(self, featurizer: Featurizer, texts: Texts) -> None:
        batches = map_texts(featurizer, texts, "Reading tokens")
        self._structure = tf.nest.map_structure(lambda _: None, batches[0])
        self._parts = [_joined(parts) for parts in zip(*map(tf.nest.flatten, batches), strict=True)]
        ragged = [part for part in self._parts if isinstance(part, tf.RaggedTensor)]
        # Batches of rows that are alike in this need little padding.
        self.lengths = ragged[0].row_lengths().numpy() if ragged else np.zeros(len(texts), int)

    def take(self, rows: tf.Tensor) -> Any:
        """The same as `padded(featurizer(texts[rows]))`."""
        parts = [
            part.take(rows) if isinstance(part, _SparseRows) else tf.gather(part, rows)
            for part in self._parts
        ]
        return padded(tf.nest.pack_sequence_as(self._structure, parts))


class _SparseRows(NamedTuple):
    columns: tf.RaggedTensor
    values: tf.Tensor
    width: int

    def take(self, rows: tf.Tensor) -> tf.SparseTensor:
        columns = tf.gather(self.columns, rows)
        values = tf.gather(self.columns.with_values(self.values), rows).values
        indices = tf.stack([row_numbers(columns), columns.values], axis=1)
        return tf.SparseTensor(indices, values, [tf.size(rows, tf.int64), self.width])


def _joined(batches: tuple[Any, ...]) -> Any:
    if not isinstance(batches[0], tf.SparseTensor):
        return tf.concat(list(batches), axis=0)
    whole = tf.sparse.concat(0, list(batches))
    rows, columns = tf.unstack(whole.indices, axis=1)
    by_row = tf.RaggedTensor.from_value_rowids(columns, rows, whole.dense_shape[0])
    return _SparseRows(by_row, whole.values, int(whole.dense_shape[1]))
