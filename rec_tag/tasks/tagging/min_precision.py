"""The threshold for --min-precision."""

import numpy as np

from rec_tag.metrics.tagging import PrecisionRecallCurve
from rec_tag.progress import logger

FEW_ROWS = 500  # On so many, a precision of 0.8 is known to within about 0.03.


def precise_threshold(
    scores: np.ndarray, hits: np.ndarray, sizes: np.ndarray, target: float
) -> float:
    """From the validation rows, in the file's order; see `PrecisionRecallCurve.of`."""
    if len(scores) < FEW_ROWS:
        logger.warning(
            f"--min-precision is set on only {len(scores)} validation rows, so on new texts it "
            "may be off by more than 0.03. Give more rows with --valid."
        )
    elif sizes.any() and _gets_harder(hits[sizes > 0, 0]):
        # Most files are in order of time, and new texts will be like the latest.
        logger.info("Later rows are harder to tag, so the threshold is tuned on the last 25%.")
        scores, hits, sizes = (part[-(len(part) // 4) :] for part in (scores, hits, sizes))

    curve = PrecisionRecallCurve.of(scores, hits, sizes)
    threshold = curve.lowest_with_precision(target)
    if threshold is None:
        logger.warning(
            f"No threshold reaches a precision of {target} on validation data, so the model will "
            "keep next to no tags. Lower --min-precision, or predict with --top-k."
        )
        return (float(curve.thresholds[0]) + 1) / 2
    logger.info(f"Keeping tags from a score of {threshold:.3f}, for a precision of {target}.")
    return threshold


def _gets_harder(right: np.ndarray) -> bool:
    """Does the share of right rows fall along the file, by more than two standard errors?"""
    places = np.arange(len(right)) - (len(right) - 1) / 2
    return bool(places @ right < -2 * right.std() * np.linalg.norm(places) - 1e-6)
