import numpy as np
import tensorflow as tf
from sklearn.metrics import pairwise

from rec_tag import ops


def test_the_kernel_is_scikit_learns():
    vectors = np.random.default_rng(0).normal(3, 1, (7, 5)).astype(np.float32)
    unit = ops.centre_and_normalise(vectors, vectors.mean(0)).numpy()
    np.testing.assert_allclose(np.linalg.norm(unit, axis=1), 1, rtol=1e-5)
    expected = pairwise.rbf_kernel(unit, unit[:3], gamma=0.7)
    np.testing.assert_allclose(ops.rbf_kernel(unit, unit[:3], 0.7), expected, rtol=1e-5)


def test_hashes_are_found_in_a_variable_that_grows():
    keys = tf.Variable([3, 8], dtype=tf.int64, shape=[None])
    find = tf.function(lambda: ops.find_hashes(keys, tf.constant([[8, 9], [0, 3]], tf.int64)))
    assert find().numpy().tolist() == [[1, -1], [-1, 0]]
    keys.assign([0, 3, 8, 9])
    assert find().numpy().tolist() == [[2, 3], [0, 1]]
