"""A linear map from sparse features, with weights that a library has fitted."""

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.sparse import CooBatch, CsrMatrix

DENSE_SHARE = 0.08  # A row of weights that is fuller than this is quicker to add up whole.
MIN_CSR_OUTPUTS = 48  # From here the CSR kernel is quicker, and ninefold at 700.


class SparseLinear:
    """[B, terms] sparse to [B, outputs] dense. Sparse `weights` [terms, outputs] stay sparse."""

    def __init__(self, weights: np.ndarray | sparse.sparray, bias: np.ndarray | float = 0) -> None:
        self.inputs: int = weights.shape[0]
        self.bias = FrozenArray(np.broadcast_to(bias, weights.shape[1]))
        self.rare: CsrMatrix | None = None
        if sparse.issparse(weights):
            rows = sparse.csr_array(weights)
            is_common = np.diff(rows.indptr) > DENSE_SHARE * rows.shape[1]
            self.rare = CsrMatrix(sparse.diags_array(~is_common, dtype=np.float32) @ rows)
            self.places = FrozenArray(np.cumsum(is_common) * is_common - 1, np.int32)
            weights = np.pad(rows[is_common].toarray(), [(0, 1), (0, 0)])  # It mustn't be empty.
        self.common = FrozenArray(weights)

    def __call__(self, features: tf.SparseTensor) -> tf.Tensor:
        sums = self.bias.all
        if self.rare is not None:
            terms = CooBatch.of(features)
            sums += self.rare.dense_product(terms)
            terms = terms._replace(columns=self.places[terms.columns])
            features = terms.where(terms.columns >= 0).to_sparse_tensor(len(self.common))
        return sums + _product(features, self.common.all)


def _product(features: tf.SparseTensor, weights: tf.Tensor) -> tf.Tensor:
    if weights.shape[1] < MIN_CSR_OUTPUTS:
        return tf.sparse.sparse_dense_matmul(features, weights)
    rows = tf.raw_ops.SparseTensorToCSRSparseMatrix(
        indices=features.indices, values=features.values, dense_shape=features.dense_shape
    )
    product = tf.raw_ops.SparseMatrixMatMul(a=rows, b=weights)
    return tf.ensure_shape(product, [None, weights.shape[1]])
