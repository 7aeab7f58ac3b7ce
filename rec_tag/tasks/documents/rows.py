"""Batches for the nets that read documents."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from rec_tag.contracts import Arrays
from rec_tag.lazy import tf
from rec_tag.tasks.documents.corpus import Corpus

if TYPE_CHECKING:
    from rec_tag.text.features import Featurizer

# An epoch repeats the rows of a small corpus, or early stopping would come before any learning.
MIN_STEPS = 16
_BATCHES_SORTED_TOGETHER = 32


class Rows:
    """A corpus as tensors, from which batches are gathered by row number."""

    def __init__(self, corpus: Corpus, features: Featurizer) -> None:
        from rec_tag.text.features import FeatureStore

        self.features = FeatureStore(features, corpus.texts)
        columns, starts = corpus.labels.indices, corpus.labels.indptr
        self.labels = tf.RaggedTensor.from_row_splits(
            columns.astype("int32"), starts.astype("int64")
        )

    def take(self, rows: tf.Tensor) -> tuple[Any, tf.Tensor]:
        """The net's inputs, and the labels padded with -1."""
        labels = tf.gather(self.labels, rows)
        width = tf.maximum(labels.bounding_shape(1), 1)
        return self.features.take(rows), labels.to_tensor(-1, shape=[None, width])

    def specs(self) -> Any:
        rows = tf.data.Dataset.range(1).batch(2)
        return rows.map(lambda batch: self.take(batch)).element_spec

    def shuffled(self, rng: np.random.Generator, batch_size: int) -> Arrays:
        """One epoch, in batches of rows that are alike in length."""
        lengths = self.features.lengths
        passes = -(-MIN_STEPS * min(batch_size, len(lengths)) // len(lengths))
        epoch = []
        for _ in range(passes):
            rows = rng.permutation(len(lengths))
            whole, rest = np.split(rows, [len(rows) - len(rows) % batch_size])
            pools = np.arange(len(whole)) // (_BATCHES_SORTED_TOGETHER * batch_size)
            batches = whole[np.lexsort((lengths[whole], pools))].reshape(-1, batch_size)
            epoch += [rng.permutation(batches).ravel(), rest]
        return {"rows": np.concatenate(epoch[::2] + epoch[1::2])}

    def mean(self, measure: Callable[[Any, tf.Tensor], tf.Tensor]) -> float:
        order = np.argsort(self.features.lengths, kind="stable")
        batches = np.array_split(order, -(-len(order) // 128))
        return float(np.concatenate([measure(*self.take(rows)) for rows in batches]).mean())
