"""Strings to hashes, and hashes to their places in a list."""

import numpy as np
import tensorflow as tf


def hash_terms(terms: tf.Tensor) -> tf.Tensor:
    """Strings to int64, the same on every machine."""
    return tf.strings.to_hash_bucket_fast(terms, 2**63 - 1)


def find_hashes(sorted_hashes: tf.Tensor | tf.Variable, hashes: tf.Tensor) -> tf.Tensor:
    """The int32 place of each of `hashes`, which may have any shape, or -1 where it is not listed.

    `sorted_hashes` [N] must not be empty. It may be a variable whose length changes.
    """
    # Gathering from the variable itself would make TensorFlow copy it on every later read.
    keys = tf.convert_to_tensor(sorted_hashes)
    places = tf.minimum(tf.searchsorted(keys, tf.reshape(hashes, [-1])), tf.size(keys) - 1)
    places = tf.ensure_shape(tf.reshape(places, tf.shape(hashes)), hashes.shape)
    return tf.where(tf.gather(keys, places) == hashes, places, -1)


class HashIndex(tf.Module):
    """Finds hashes in a sorted list. Unlike a lookup table it is a variable, and holds no text."""

    def __init__(self, sorted_hashes: np.ndarray) -> None:
        super().__init__()
        # No hash equals the last key, which is there so that the list is never empty.
        self.keys = tf.Variable(np.append(sorted_hashes, 2**63 - 1), trainable=False, name="keys")

    def __call__(self, hashes: tf.Tensor) -> tf.Tensor:
        """int64 places in the list; -1 for a hash that is not in it."""
        return tf.cast(find_hashes(self.keys, hashes), tf.int64)
