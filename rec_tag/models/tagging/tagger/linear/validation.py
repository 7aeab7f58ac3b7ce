"""What the linear tagger settles on validation data: its penalty, and the scale of its scores."""

import numpy as np
from scipy import sparse

from rec_tag.contracts import Arrays
from rec_tag.models.tagging.tagger.linear.solver import is_true
from rec_tag.ops.sparse import best_of_product
from rec_tag.tasks.tagging.platt import fit_platt

JUDGED_TAGS = 10  # Of each text.
MIN_GAIN = 0.003  # In micro-F1, for a lighter penalty.


def choose_and_calibrate(
    candidates: list[sparse.csr_array],
    bias: np.ndarray,
    matrix: sparse.csr_array,
    labels: sparse.csr_array,
) -> Arrays:
    """The `chosen` weights, and the `slope` and `shift` of Platt scaling for their logits."""
    found = [best_of_product(matrix, weights, JUDGED_TAGS) for weights in candidates]
    scored = [(cells.data + bias[cells.indices], is_true(cells, labels)) for cells in found]
    f1 = [_best_f1(*each, labels.nnz) - MIN_GAIN * place for place, each in enumerate(scored)]
    logits, truth = scored[chosen := np.argmax(f1)]
    slope, shift = fit_platt(logits, truth)
    return {"chosen": np.array(chosen), "slope": np.array(slope), "shift": np.array(shift)}


def _best_f1(logits: np.ndarray, truth: np.ndarray, positives: int) -> float:
    right = np.cumsum(truth[np.argsort(-logits)])
    return np.max(2 * right / (np.arange(len(right)) + 1 + positives), initial=0)
