"""The labels that a model contradicts, on rows that it has not learned."""

import numpy as np

from rec_tag.progress import logger

# A model is sure from this quantile of the scores of its right answers. Wrong labels lower all the
# scores, so no fixed probability would do (compare Northcutt et al. 2021, Confident Learning).
SURE_QUANTILE, MIN_SURE = 0.25, 0.5
MANY_SHARE, MANY_ROWS = 0.05, 10


def is_contradicted(is_right: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """[N] mask of the rows that lack the model's best label, although it is sure of it."""
    sure = np.quantile(scores[is_right], SURE_QUANTILE) if is_right.any() else MIN_SURE
    return ~is_right & (scores >= max(sure, MIN_SURE))


def report_contradictions(is_right: np.ndarray, scores: np.ndarray) -> None:
    count = is_contradicted(is_right, scores).sum()
    if count >= max(MANY_ROWS, MANY_SHARE * len(scores)):
        logger.info(
            f"{count / len(scores):.0%} of the validation rows lack a label that the model is sure "
            "of. `rec-tag audit` lists the labels that are probably wrong."
        )
