"""How far scores are from probabilities, and a temperature that brings them closer."""

import numpy as np

# The least probability whose logarithm float32 graphs can take.
MIN_PROBABILITY = 1e-37


def calibration_error(scores: np.ndarray, right: np.ndarray, bins: int = 10) -> float:
    """Expected calibration error: the mean gap between score and hit rate, in bins of one width."""
    scores, right = scores.ravel(), right.ravel()
    bin_of = np.minimum(scores * bins, bins - 1).astype(int)
    return float(np.abs(np.bincount(bin_of, scores - right)).sum() / max(len(scores), 1))


def best_temperature(
    probabilities: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """The T at which softmax(log(probabilities) / T) fits the true classes [N] best.

    Targets are softened as in Platt scaling, so a few rows that are all right give no certainty.
    `weights` [N] say how much each row counts.
    """
    logits = np.log(np.maximum(probabilities, MIN_PROBABILITY), dtype=np.float64)
    true_logits = logits[np.arange(len(truth)), truth]
    logits = logits[:, probabilities.any(0)]  # A class with no training row can't be an answer.
    smoothing = 1 / (len(truth) + 2)
    target = np.average((1 - smoothing) * true_logits + smoothing * logits.mean(1), weights=weights)
    logits_below_best = logits - logits.max(1, keepdims=True)
    # The loss is least where the expected logit equals the target's; it falls as T rises.
    low, high = 1e-2, 1e2
    for _ in range(20):
        middle = (low * high) ** 0.5
        odds = np.exp(logits_below_best / middle)
        expected = np.average((odds * logits).sum(1) / odds.sum(1), weights=weights)
        low, high = (middle, high) if expected > target else (low, middle)
    return middle
