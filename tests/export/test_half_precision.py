import gc

import numpy as np
import pytest
import tensorflow as tf

from rec_tag import ops
from rec_tag.contracts import Service
from rec_tag.export.saved_model import read_service, write_service
from rec_tag.testing.loader import Servable

WEIGHTS = np.random.default_rng(0).normal(size=(2000, 100)).astype(np.float32)


def saved(weights, folder):
    stored = ops.FrozenArray(weights)
    function = tf.function(lambda rows: {"found": stored[rows] @ tf.eye(100)})
    traced = function.get_concrete_function(tf.TensorSpec([None], tf.int32, "rows"))
    service = Service({"serving_default": traced}, {}, parts=stored)
    write_service(service, folder)
    return service


def answer(service):
    return service.signatures["serving_default"](rows=tf.constant([7, 3]))["found"].numpy()


def bytes_per_weight(folder):
    return sum(path.stat().st_size for path in folder.glob("variables/*")) / WEIGHTS.size


@pytest.mark.parametrize(("weights", "size"), [(WEIGHTS, 4), (ops.round_to_half(WEIGHTS), 2)])
def test_weights_take_two_bytes_only_if_that_loses_nothing(weights, size, tmp_path):
    running = saved(weights, tmp_path / "first")
    write_service(loaded := read_service(tmp_path / "first", {}), tmp_path / "again")
    gc.collect()
    for service in (running, loaded):  # Saving leaves them as they were.
        np.testing.assert_array_equal(answer(service), weights[[7, 3]])
    for folder in (tmp_path / "first", tmp_path / "again"):
        assert bytes_per_weight(folder) == pytest.approx(size, abs=0.05)
        np.testing.assert_array_equal(answer(read_service(folder, {})), weights[[7, 3]])
        found = Servable(folder)("serving_default", rows=[7, 3])["found"]
        np.testing.assert_array_equal(found, weights[[7, 3]])


def test_loaded_models_keep_their_own_weights(tmp_path):
    weights = ops.round_to_half(WEIGHTS)
    saved(weights, tmp_path / "a")
    saved(-weights, tmp_path / "b")
    first, twin, other = (read_service(tmp_path / name, {}) for name in "aab")
    del twin
    gc.collect()
    np.testing.assert_array_equal(answer(first), weights[[7, 3]])
    np.testing.assert_array_equal(answer(other), -weights[[7, 3]])


def test_widened_weights_are_freed_with_their_model(tmp_path):
    saved(ops.round_to_half(WEIGHTS), tmp_path)
    service = read_service(tmp_path, {})
    handle = service.parts.weights[0].resource_handle
    assert tf.raw_ops.VarIsInitializedOp(resource=handle)
    del service
    gc.collect()
    assert not tf.raw_ops.VarIsInitializedOp(resource=handle)


def test_a_weight_beyond_the_range_stays_finite():
    assert ops.round_to_half(np.array([1e6, -1e6, 0.1])).tolist() == [65504, -65504, 819 / 8192]
