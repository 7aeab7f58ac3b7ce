"""Platt scaling: from a tag's logit to its probability of being right."""

import numpy as np

from rec_tag.ops.logistic import fit_logits, logistic_loss

MIN_SLOPE = 0.1  # The order of the tags must stay.


def fit_platt(logits: np.ndarray, truth: np.ndarray, penalty: float = 10) -> tuple[float, float]:
    """The slope and shift at which sigmoid(slope * logits + shift) fits the booleans `truth` [N].

    The `penalty` keeps them near 1 and 0 where there are few rows.
    """
    features = np.column_stack([logits, np.ones(len(logits))])
    slope, shift = fit_logits(
        features,
        logistic_loss(truth),
        penalty=penalty,
        prior=np.array([1.0, 0.0]),
        bounds=[(MIN_SLOPE, None), (None, None)],
    )
    return float(slope), float(shift)
