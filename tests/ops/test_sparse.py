import numpy as np
import pytest
import tensorflow as tf
from scipy import sparse

from rec_tag.ops.sparse import CsrMatrix, best_of_rows


def test_rows_are_read_in_the_order_asked_with_empty_ones_among_them():
    matrix = np.array([[0, 0, 0], [1, 0, 2], [0, 3, 0]], np.float32)
    found = CsrMatrix(sparse.csr_array(matrix))[tf.constant([0, 2, -1, 0, 1, 2, -1])]
    np.testing.assert_array_equal(found.dense(3), matrix[[0, 2, 0, 0, 1, 2, 0]])
    np.testing.assert_array_equal(found.dense(2), matrix[[0, 2, 0, 0, 1, 2, 0], :2])


@pytest.mark.parametrize("k", [3, 25])
def test_the_best_of_a_product_are_numpys(k):
    rng = np.random.default_rng(0)
    left, right = (rng.random(size) * (rng.random(size) < 0.2) for size in ((9, 12), (12, 20)))
    queries = CsrMatrix(sparse.csr_array(left))[tf.range(9)]
    product = CsrMatrix(sparse.csr_array(right)).times(queries)
    columns, values = product.merged()[0].best(k)

    expected = np.pad(left @ right, [(0, 0), (0, 5)])
    best = -np.sort(-expected)[:, :k]
    np.testing.assert_allclose(values, best, atol=1e-6)
    np.testing.assert_array_equal(columns, np.where(best > 0, np.argsort(-expected)[:, :k], -1))


@pytest.mark.parametrize("count", [1, 4, 30])
def test_rows_keep_their_places_and_their_highest_entries(count):
    rng = np.random.default_rng(0)
    matrix = rng.random((20, 12), np.float32) * (rng.random((20, 12)) < rng.random((20, 1)))
    ranks = np.argsort(np.argsort(-matrix))
    best = best_of_rows(sparse.csc_array(matrix), count)
    np.testing.assert_array_equal(best.toarray(), matrix * (ranks < count))
