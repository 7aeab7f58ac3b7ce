"""What the linear tagger settles on validation data: its penalty, and the scale of its scores."""

import numpy as np
from scipy import sparse

from rec_tag.contracts import Arrays
from rec_tag.models.tagging.tagger.linear.solver import is_true
from rec_tag.ops.logistic import fit_logits, logistic_loss
from rec_tag.ops.sparse import best_of_product

JUDGED_TAGS = 10  # Of each text.
MIN_GAIN = 0.003  # In micro-F1, for a lighter penalty.
PLATT_ALPHA, PLATT_STEPS = 10, 20


def choose_and_calibrate(
    candidates: list[sparse.csr_array],
    bias: np.ndarray,
    matrix: sparse.csr_array,
    labels: sparse.csr_array,
) -> Arrays:
    """The `chosen` weights, and the `slope` and `shift` of Platt scaling for their logits.

    With few texts, those stay near 1 and 0.
    """
    found = [best_of_product(matrix, weights, JUDGED_TAGS) for weights in candidates]
    scored = [(cells.data + bias[cells.indices], is_true(cells, labels)) for cells in found]
    f1 = [_best_f1(*each, labels.nnz) - MIN_GAIN * place for place, each in enumerate(scored)]
    logits, truth = scored[chosen := np.argmax(f1)]
    features = np.column_stack([logits, logits**0])
    change, shift = fit_logits(features, logistic_loss(truth), penalty=PLATT_ALPHA, offsets=logits)
    return {"chosen": np.array(chosen), "slope": np.maximum(1 + change, 0.1), "shift": shift}


def _best_f1(logits: np.ndarray, truth: np.ndarray, positives: int) -> float:
    right = np.cumsum(truth[np.argsort(-logits)])
    return np.max(2 * right / (np.arange(len(right)) + 1 + positives), initial=0)
