"""Sparing plain ASCII texts the steps that only other characters need."""

from collections.abc import Callable

import tensorflow as tf


def unless_ascii(step: Callable[[tf.Tensor], tf.Tensor], texts: tf.Tensor) -> tf.Tensor:
    """`step(texts)`, for a step that would leave an ASCII text as it is."""
    is_ascii = tf.strings.regex_full_match(texts, "[[:ascii:]]*")
    return tf.where(is_ascii, texts, step(tf.where(is_ascii, "", texts)))
