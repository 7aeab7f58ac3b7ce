"""Texts to words, in any script, and words to numbers."""

import numpy as np
import tensorflow as tf
import tensorflow_text

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Case folding leaves no capitals, so they can stand in for signs that must not be dropped.
_STEPS = (
    (r"([a-z])#\B", r"\1S "),
    (r"([a-z])\+\+", r"\1P "),
    (rf"""(^|[\s(\["'/,“‘{_UNSPACED}])\.([a-z])""", r"\1D\2"),
    # In unspaced scripts only marks and the rare space show where phrases end, so they are Kept.
    (rf"([{_UNSPACED}]) ", r"\1_"),
    (rf"([{_UNSPACED}])(\pP)", r"\1 K\2 "),
    (rf"(\pP)([{_UNSPACED}])", r" K\1 \2"),
    (rf"[{_UNSPACED}\p{{So}}]\pM*", r" \0 "),
    (r"[^\pL\pN\pM\pP\p{So} ]+", " "),
    (r"(^|[^K\pP])\pP+", r"\1 "),
    ("K", ""),
    ("S", "#"),
    ("P", "++"),
    ("D", "."),
)


def split_words(texts: tf.Tensor) -> tf.RaggedTensor:
    """[B] to [B, (words)], case-folded. `c`, `c#`, `c++`, `net` and `.net` are five words.

    Each emoji is a word, and so is each character of a script that puts no spaces between words.
    """
    texts = tf.ensure_shape(tensorflow_text.case_fold_utf8(texts), [None])
    for pattern, rewrite in _STEPS:
        texts = tf.strings.regex_replace(texts, pattern, rewrite)
    return tf.strings.split(texts)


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
