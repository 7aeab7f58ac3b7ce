import numpy as np
import pytest
import tensorflow as tf

from rec_tag.models.tagging.itag.copying import CopyGate

GENERATED = [0.4, 0.3, 0.2, 0.1]


def mix(symbols, floor, gate_logit):
    """With equal states, the pointer has to share its weight equally."""
    inputs = tf.ones([1, 1, 2]), tf.ones([1, len(symbols), 3]), tf.constant([symbols])
    inputs += tf.constant([[floor]]), tf.constant([[GENERATED]])
    layer = CopyGate(4)
    layer(*inputs)
    layer.gate.set_weights([np.zeros((4, 1)), np.array([gate_logit])])
    return layer(*inputs).numpy().ravel()


@pytest.mark.parametrize(
    ("symbols", "floor", "gate_logit", "expected"),
    [
        ([3, 1, 3, 3, -1], -1, -30, GENERATED),
        ([3, 1, 3, 3, -1], -1, 30, [0, 0.25, 0, 0.75]),
        ([3, 1, 3, 3, -1], -1, 0, [0.2, 0.275, 0.1, 0.425]),
        ([3, 1, 3, 3, -1], 1, 30, [0, 0, 0, 1]),
        ([-1], -1, 30, GENERATED),
    ],
    ids=["shut", "open", "half open", "1 is written already", "nothing to copy"],
)
def test_the_gate_mixes_generating_and_copying(symbols, floor, gate_logit, expected):
    np.testing.assert_allclose(mix(symbols, floor, gate_logit), expected, atol=1e-6)
