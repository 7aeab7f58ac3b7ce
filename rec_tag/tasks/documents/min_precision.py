"""The threshold for --min-precision, for tags and for classes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rec_tag.errors import OptionError
from rec_tag.metrics.tagging import PrecisionRecallCurve
from rec_tag.progress import logger

FEW_ROWS = 500  # On so many, a precision of 0.8 is known to within about 0.03.


def precise_threshold(scores: np.ndarray, hits: np.ndarray, target: float) -> float:
    """The lowest threshold from which at least the `target` share of the answers is right.

    Args:
        scores: [N, K], falling along each validation row. For classes, K is 1.
        hits: [N, K] mask of the answers that are right.
        target: The precision.
    """
    if not len(scores):
        raise OptionError("--min-precision needs validation rows. Give --valid, or --threshold.")
    if len(scores) < FEW_ROWS:
        logger.warning(
            f"--min-precision is set on only {len(scores)} validation rows, so on new texts it "
            "may be off by more than 0.03. Give more rows with --valid."
        )
    curve = PrecisionRecallCurve.of(scores, hits, hits.sum(1))
    threshold = curve.lowest_with_precision(target)
    if threshold is None:
        logger.warning(
            f"No threshold reaches a precision of {target} on validation data, so the model will "
            "answer next to no text. Lower --min-precision, or predict with --top-k."
        )
        return (float(scores.max()) + 1) / 2
    if threshold <= scores.min():
        threshold = 0.0
    which = f"from a score of {threshold:.3f}" if threshold else "every text"
    logger.info(f"Answering {which} gives a precision of {target} on validation data.")
    return threshold


def has_threshold(options: Mapping[str, Any]) -> bool:
    """Whether a model's options trade answers for precision."""
    return bool(options.get("threshold") or options.get("min_precision"))
