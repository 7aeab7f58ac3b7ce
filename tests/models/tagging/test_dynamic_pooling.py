import math

import keras
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rec_tag.models.tagging.xml_cnn.dynamic_pooling import DynamicMaxPooling


def pool(features, lengths, chunks):
    present = np.arange(features.shape[1]) < np.array(lengths)[:, None]
    return keras.ops.convert_to_numpy(DynamicMaxPooling(chunks)(features, present))


def test_chunks_divide_the_text_and_not_the_padding():
    rows = np.array([[1, 5, 2, 3, 9, 9, 9, 9], [1, 5, 2, 3, 0, 7, 4, 6], [-2] + [9] * 7], "float32")
    assert pool(rows[..., None], [4, 8, 1], 2)[..., 0].tolist() == [[5, 3], [5, 7], [-2, -2]]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.integers(1, 12), min_size=1, max_size=4), st.integers(1, 5))
def test_it_equals_pooling_each_row_alone(lengths, chunks):
    features = np.random.default_rng(0).normal(size=(len(lengths), 12, 3)).astype("float32")
    expected = [
        [row[i * n // chunks : math.ceil((i + 1) * n / chunks)].max(0) for i in range(chunks)]
        for row, n in zip(features, lengths, strict=True)
    ]
    np.testing.assert_array_equal(pool(features, lengths, chunks), expected)
