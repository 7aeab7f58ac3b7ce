"""Batches for the nets that read documents."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rec_tag import text
from rec_tag.contracts import Arrays
from rec_tag.lazy import tf
from rec_tag.models.base import MIN_STEPS
from rec_tag.tasks.documents.corpus import Corpus

_BATCHES_SORTED_TOGETHER = 32


def padded_labels(corpus: Corpus) -> Callable[[tf.Tensor], tf.Tensor]:
    """A map from row numbers to each row's label numbers, padded with at least one -1."""
    columns, starts = corpus.labels.indices.astype("int32"), corpus.labels.indptr.astype("int64")
    labels = tf.RaggedTensor.from_row_splits(columns, starts)
    return lambda rows: tf.pad(
        tf.gather(labels, rows).to_tensor(-1), [[0, 0], [0, 1]], constant_values=-1
    )


class BatchSource:
    """A corpus as tensors, from which batches are gathered by row number."""

    def __init__(self, corpus: Corpus, features: text.Featurizer) -> None:
        """A featurizer may have a `store` of its own, with `FeatureStore`'s interface."""
        store = getattr(features, "store", partial(text.FeatureStore, features))
        self.features, self.padded_labels = store(corpus.texts), padded_labels(corpus)

    def take(self, rows: tf.Tensor) -> tuple[Any, tf.Tensor]:
        """The net's inputs, and the labels."""
        return self.features.take(rows), self.padded_labels(rows)

    def specs(self) -> Any:
        """The types and shapes of what `take` gives, for any rows."""
        take = tf.function(lambda rows: self.take(rows), autograph=False)
        outputs = take.get_concrete_function(tf.TensorSpec([None], tf.int64)).structured_outputs
        return tf.nest.map_structure(tf.type_spec_from_value, outputs)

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

    def mean(
        self,
        measure: Callable[[Any, tf.Tensor], tf.Tensor],
        weigh: Callable[[tf.Tensor], tf.Tensor] | None = None,
    ) -> float:
        """The mean of `measure` over all the rows. `weigh` maps labels to the rows' weights."""
        order = np.argsort(self.features.lengths, kind="stable")
        batches = np.array_split(order, -(-len(order) // 128))
        values = np.concatenate([measure(*self.take(rows)) for rows in batches])
        weights = weigh(self.padded_labels(order)) if weigh else None
        return float(np.average(values, weights=weights))
