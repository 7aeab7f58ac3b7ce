"""A cascade: where a text's terms leave no doubt, the encoder isn't run."""

import numpy as np
from scipy import optimize, special

from rec_tag.contracts import Arrays
from rec_tag.progress import logger

MIN_ROWS = 2000  # Fewer can't show so small a share of changed answers.
MAX_CHANGED = 0.003  # Of all the answers, and of each class's on average.
MIN_SKIPPED = 0.1  # Of the texts: for less, nothing is risked.


def fit_cascade(by_terms: np.ndarray, by_all: np.ndarray) -> Arrays:
    """From out-of-fold logits [N, C] without the encoders and with them. It may be empty.

    `margin` is the lead over the second class from which the terms answer alone. Their logits
    are then multiplied by `scale`, which makes them as sure as the whole blend would be.
    """
    if len(by_all) < MIN_ROWS:
        return {}
    margins = np.diff(np.partition(by_terms, -2)[:, -2:])[:, 0]
    order = np.argsort(-margins, kind="stable")
    answers = by_all.argmax(1)[order]
    changed, sizes = by_terms.argmax(1)[order] != answers, np.bincount(answers)
    of_classes = np.cumsum(changed / sizes[answers]) / np.count_nonzero(sizes)
    count = int(np.sum(np.maximum(np.cumsum(changed) / len(order), of_classes) <= MAX_CHANGED))
    margin = margins[order[min(count, len(order) - 1)]]
    if (skipped := margins > margin).mean() < MIN_SKIPPED:
        return {}

    logits, targets = by_terms[skipped], special.softmax(by_all[skipped], axis=1)
    scale = optimize.minimize_scalar(
        lambda log: -np.sum(targets * special.log_softmax(np.exp(log) * logits, axis=1)),
        bounds=(-2, 8),
    )
    logger.info(
        f"The words alone settle {skipped.mean():.0%} of the texts, so those will skip the "
        "encoder. --no-cascade encodes every text."
    )
    return {"margin": margin, "scale": np.exp(scale.x)}
