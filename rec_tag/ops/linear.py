"""A linear map from sparse features, with weights that a library has fitted."""

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.ops.ragged import row_numbers


class SparseLinear(tf.Module):
    """[B, terms] sparse to [B, outputs] dense. Sparse `weights` [terms, outputs] stay sparse."""

    def __init__(self, weights: np.ndarray | sparse.sparray, bias: np.ndarray | float = 0) -> None:
        super().__init__()
        self.outputs = weights.shape[1]
        self.bias = _frozen(np.broadcast_to(bias, self.outputs), np.float32, "bias")
        self.pruned = sparse.issparse(weights)
        if self.pruned:
            by_term = sparse.csr_array(weights)
            self.starts = _frozen(by_term.indptr, np.int64, "starts")
            self.columns = _frozen(by_term.indices, np.int32, "columns")
            weights = by_term.data
        self.weights = _frozen(weights, np.float32, "weights")

    def __call__(self, features: tf.SparseTensor) -> tf.Tensor:
        if not self.pruned:
            return tf.sparse.sparse_dense_matmul(features, self.weights) + self.bias
        # Spell out only the rows of the terms in the batch, a bounded number of weights at a time.
        terms, places = tf.unique(features.indices[:, 1], tf.int64)
        rows, batch_size = features.indices[:, 0], features.dense_shape[0]
        step = max(2**22 // self.outputs, 1)

        def add_terms(first: tf.Tensor, sums: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            weights = self._rows(terms[first : first + step])
            chosen = (places >= first) & (places < first + step)
            part = tf.SparseTensor(
                tf.stack([rows, places - first], axis=1)[chosen],
                features.values[chosen],
                [batch_size, tf.shape(weights, tf.int64)[0]],
            )
            return first + step, sums + tf.sparse.sparse_dense_matmul(part, weights)

        _, sums = tf.while_loop(
            lambda first, _: first < tf.size(terms, tf.int64),
            add_terms,
            (tf.constant(0, tf.int64), tf.zeros([batch_size, self.outputs])),
            shape_invariants=(tf.TensorShape([]), tf.TensorShape([None, self.outputs])),
            parallel_iterations=1,
        )
        return sums + self.bias

    def _rows(self, terms: tf.Tensor) -> tf.Tensor:
        entries = tf.ragged.range(tf.gather(self.starts, terms), tf.gather(self.starts, terms + 1))
        columns = tf.cast(tf.gather(self.columns, entries.values), tf.int64)
        return tf.scatter_nd(
            tf.stack([row_numbers(entries), columns], axis=1),
            tf.gather(self.weights, entries.values),
            [tf.size(terms, tf.int64), self.outputs],
        )


def _frozen(values: np.ndarray, dtype: type, name: str) -> tf.Variable:
    return tf.Variable(np.asarray(values, dtype), trainable=False, name=name)
