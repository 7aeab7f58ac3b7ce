"""Strings to hashes, and hashes to their places in a list."""

import numpy as np
import tensorflow as tf


def hash_terms(terms: tf.Tensor) -> tf.Tensor:
    """Strings to int64, the same on every machine."""
    return tf.strings.to_hash_bucket_fast(terms, 2**63 - 1)


class HashIndex(tf.Module):
    """Finds hashes in a sorted list. Unlike a lookup table it is a variable, and holds no text."""

    def __init__(self, sorted_hashes: np.ndarray) -> None:
        super().__init__()
        # The last key is above every hash, so a search always lands on a key.
        self.keys = tf.Variable(np.append(sorted_hashes, 2**63 - 1), trainable=False, name="keys")

    def __call__(self, hashes: tf.Tensor) -> tf.Tensor:
        """[N] places in the list; -1 for a hash that is not in it."""
        # Gathering from the variable itself would make TensorFlow copy it on every later read.
        keys = tf.convert_to_tensor(self.keys)
        places = tf.searchsorted(keys, hashes, out_type=tf.int64)
        return tf.where(tf.gather(keys, places) == hashes, places, -1)
