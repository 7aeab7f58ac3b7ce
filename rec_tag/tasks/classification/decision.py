"""From a Scorer's probabilities to an answer: calibration, and when to give no class."""

from __future__ import annotations

from typing import TypedDict

import numpy as np

from rec_tag import text
from rec_tag.errors import OptionError
from rec_tag.lazy import tf
from rec_tag.metrics.calibration import MIN_PROBABILITY, best_temperature
from rec_tag.metrics.classification import NO_CLASS
from rec_tag.progress import logger

# One number is tuned: more rows would only cost time, and fewer would say nothing.
MIN_CALIBRATION_ROWS, MAX_CALIBRATION_ROWS = 20, 2000
FEW_ROWS = 500  # On so many, a precision of 0.8 is known to within about 0.03.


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


def precise_threshold(scores: np.ndarray, right: np.ndarray, target: float) -> float:
    """The lowest threshold above which at least the `target` share of the answers is right."""
    if not len(scores):
        raise OptionError("--min-precision needs validation rows. Give --valid, or --threshold.")
    if len(scores) < FEW_ROWS:
        logger.warning(
            f"--min-precision is set on only {len(scores)} validation rows, so on new texts it "
            "may be off by more than 0.03. Give more rows with --valid."
        )
    levels, level_of = np.unique(-scores, return_inverse=True)  # Tied scores stay together.
    precisions = np.bincount(level_of, right).cumsum() / np.bincount(level_of).cumsum()
    reached = np.flatnonzero(precisions >= target)
    if not len(reached):
        logger.warning(
            f"No threshold reaches a precision of {target} on validation data, so the model will "
            "answer next to no text. Lower --min-precision, or predict with --top-k."
        )
        return float(1 - levels[0]) / 2
    # Halfway to the next score, so that rounding can't move a validation row across.
    between = np.append(-(levels[:-1] + levels[1:]) / 2, 0)
    threshold = float(between[reached[-1]])
    which = f"from a probability of {threshold:.3f}" if threshold else "every text"
    logger.info(f"Answering {which} gives a precision of {target} on validation data.")
    return threshold
