"""From a Scorer's probabilities to an answer: calibration, and when to give no class."""

from __future__ import annotations

from typing import TypedDict

import numpy as np

from rec_tag import text
from rec_tag.lazy import tf
from rec_tag.metrics.calibration import MIN_PROBABILITY, best_temperature
from rec_tag.metrics.classification import NO_CLASS

# One number is tuned: more rows would only cost time, and fewer would say nothing.
MIN_CALIBRATION_ROWS, MAX_CALIBRATION_ROWS = 20, 2000


class Decision(TypedDict):
    temperature: float
    threshold: float  # A text whose best probability is lower gets no class.


def decide(raw: tf.Tensor, texts: tf.Tensor, decision: Decision) -> tuple[tf.Tensor, tf.Tensor]:
    """Class numbers [B] and calibrated probabilities [B, C]. A blank text gets NO_CLASS."""
    logits = tf.math.log(tf.maximum(raw, MIN_PROBABILITY)) / decision["temperature"]
    probabilities = tf.nn.softmax(logits)
    answered = (tf.reduce_max(probabilities, 1) >= decision["threshold"]) & ~text.is_blank(texts)
    return tf.where(answered, tf.argmax(raw, 1, tf.int32), NO_CLASS), probabilities


def tune_temperature(raw: np.ndarray, truth: np.ndarray, class_weights: np.ndarray) -> float:
    """From probabilities [N, C] of rows in random order. Classes from C on are unseen ones."""
    possible = np.isin(truth, np.flatnonzero(raw.any(0)))
    rows = np.flatnonzero(possible)[:MAX_CALIBRATION_ROWS]
    if len(rows) < MIN_CALIBRATION_ROWS:
        return 1.0
    return best_temperature(raw[rows], truth[rows], class_weights[truth[rows]])
