"""A linear map from sparse features, with weights that a library has fitted."""

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.sparse import CooBatch, CsrMatrix

_WEIGHTS_AT_ONCE = 2**22


class SparseLinear:
    """[B, terms] sparse to [B, outputs] dense. Sparse `weights` [terms, outputs] stay sparse."""

    def __init__(self, weights: np.ndarray | sparse.sparray, bias: np.ndarray | float = 0) -> None:
        self.outputs = weights.shape[1]
        self.bias = FrozenArray(np.broadcast_to(bias, self.outputs))
        self.weights = CsrMatrix(weights) if sparse.issparse(weights) else FrozenArray(weights)

    def __call__(self, features: tf.SparseTensor) -> tf.Tensor:
        if isinstance(self.weights, FrozenArray):
            return tf.sparse.sparse_dense_matmul(features, self.weights.all) + self.bias.all
        return _product(CooBatch.of(features), self.weights) + self.bias.all


def _product(features: CooBatch, weights: CsrMatrix) -> tf.Tensor:
    """Only the rows of the terms in the batch are made dense, a bounded number at a time."""
    terms, places = tf.unique(features.columns)
    step = max(_WEIGHTS_AT_ONCE // weights.width, 1)

    def add_terms(first: tf.Tensor, sums: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        rows = weights[terms[first : first + step]].dense(weights.width)
        chosen = (places >= first) & (places < first + step)
        part = features._replace(columns=places - first).where(chosen)
        product = tf.sparse.sparse_dense_matmul(part.to_sparse_tensor(tf.shape(rows)[0]), rows)
        return first + step, sums + product

    _, sums = tf.while_loop(
        lambda first, _: first < tf.size(terms),
        add_terms,
        (tf.constant(0), tf.zeros([features.height, weights.width])),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([None, weights.width])),
        parallel_iterations=1,
    )
    return sums
