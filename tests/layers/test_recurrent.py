"""No test has a GPU. They check what cuDNN would be given, and which graphs would hold its op."""

import numpy as np
import pytest
import tensorflow as tf
from keras.src.backend.tensorflow import rnn as keras_rnn

from rec_tag.layers import recurrent

STEPS = tf.constant(np.random.default_rng(0).normal(size=(5, 4, 3)), tf.float32)
MASK = tf.constant([[1, 1, 1, 1], [1, 1, 0, 0], [0, 0, 1, 1], [0, 1, 0, 1], [0, 0, 0, 0]]) > 0


@pytest.fixture(autouse=True)
def pretended_gpu(monkeypatch):
    monkeypatch.setattr(recurrent, "_has_gpu", lambda: True)


@pytest.mark.parametrize("cell", ["gru", "lstm"])
@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize(("sequences", "zeros"), [(False, False), (True, False), (True, True)])
def test_rows_are_packed_as_cudnn_needs_and_give_the_same_results(
    cell, backwards, sequences, zeros, monkeypatch
):
    masks = []

    def kernel(*arguments, **settings):
        masks.append(arguments[-1])
        raise NotImplementedError  # Keras then runs its plain loop on the same inputs.

    monkeypatch.setattr(keras_rnn, cell, kernel)
    settings = {"return_sequences": sequences, "zero_output_for_mask": zeros, "return_state": True}
    layer = recurrent.recurrent(cell, 2, go_backwards=backwards, **settings)
    start = [STEPS[:, 0, :2]] * (2 if cell == "lstm" else 1)
    plain, packed = (layer(STEPS, start, mask=MASK, training=on) for on in (False, True))
    for found, expected in zip(packed, plain, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-6)
    [mask] = masks
    assert mask.numpy().tolist() == tf.sequence_mask([4, 2, 2, 2, 1]).numpy().tolist()


@pytest.mark.parametrize("cell", ["gru", "lstm"])
@pytest.mark.filterwarnings("error:.*does not support masking")
def test_only_the_training_graph_holds_cudnns_op(cell, monkeypatch):
    monkeypatch.setattr(keras_rnn, "_is_gpu_available", lambda: True)
    layer = recurrent.Bidirectional(recurrent.recurrent(cell, 2, return_sequences=True))
    layer.build(STEPS.shape)

    def cudnn_ops(training):
        call = tf.function(lambda: layer(STEPS, mask=MASK, training=training), autograph=False)
        ops = call.get_concrete_function().graph.get_operations()
        return sum(op.type.startswith("CudnnRNN") for op in ops)

    assert (cudnn_ops(training=True), cudnn_ops(training=False)) == (2, 0)
