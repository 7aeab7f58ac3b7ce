import numpy as np
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from rec_tag.ops.ragged import join_rows, row_numbers


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(0, 5), max_size=6))
def test_row_numbers_are_numpys(lengths):
    ragged = tf.ragged.range(tf.constant(lengths, tf.int32))
    np.testing.assert_array_equal(row_numbers(ragged), np.repeat(range(len(lengths)), lengths))


def test_rows_are_joined_in_order_and_empty_ones_stay():
    ragged = tf.ragged.constant([[], ["b", "a", "c"], ["d"], []])
    assert join_rows(ragged, "-").numpy().tolist() == [b"", b"b-a-c", b"d", b""]


def test_one_long_row_among_many_needs_no_padded_array():
    lengths = np.append(np.zeros(999_999, int), 1_000_000)  # Padded, that would be 8 TB.
    assert set(row_numbers(tf.ragged.range(lengths)).numpy()) == {999_999}
