"""A net's inputs: made once for all the training texts, then gathered batch by batch."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from rec_tag.ops.sparse import CsrMatrix, to_csr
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
        parts = [_rows(part, rows) for part in self._parts]
        return padded(tf.nest.pack_sequence_as(self._structure, parts))


def _joined(batches: tuple[Any, ...]) -> Any:
    if isinstance(batches[0], tf.SparseTensor):
        return CsrMatrix(to_csr(batches))
    return tf.concat(list(batches), axis=0)


def _rows(features: Any, rows: tf.Tensor) -> Any:
    if isinstance(features, CsrMatrix):
        return features[rows].to_sparse_tensor(features.width)
    return tf.gather(features, rows)
