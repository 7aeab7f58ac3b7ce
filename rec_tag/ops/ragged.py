"""Ragged tensors, in time that grows with their values alone."""

import tensorflow as tf


def row_numbers(ragged: tf.RaggedTensor, dtype: tf.DType = tf.int64) -> tf.Tensor:
    """Each value's row. `value_rowids` takes time for the longest row times the number of rows."""
    lengths = tf.cast(ragged.row_lengths(), tf.int64)
    starts = tf.range(tf.size(lengths, tf.int64)) * 2**32
    counted = tf.ragged.range(starts, starts + lengths).values  # The row is in the upper half.
    return tf.cast(tf.bitwise.right_shift(counted, 32), dtype)


def first_of_rows(ragged: tf.RaggedTensor, counts: tf.Tensor) -> tf.RaggedTensor:
    """The first `counts` [B] values of each row, which must have so many."""
    places = tf.ragged.range(ragged.row_starts(), ragged.row_starts() + counts)
    return places.with_values(tf.gather(ragged.values, places.values))


def join_rows(ragged: tf.RaggedTensor, separator: str = "") -> tf.Tensor:
    """[B, (strings)] to [B]. `reduce_join` would call `value_rowids`."""
    rows = row_numbers(ragged)
    return tf.strings.unsorted_segment_join(ragged.values, rows, ragged.nrows(), separator)
