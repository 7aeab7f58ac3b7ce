"""Scoring the listed classes that have no training row, by their names alone.

Such a class's logit is a slope times the cosine between text and name, plus an intercept. To learn
those two, the blend is trained with some classes' rows taken out, and tested on all the classes.
"""

from collections.abc import Callable

import numpy as np
from scipy import optimize, special

from rec_tag.contracts import Arrays
from rec_tag.models.classification.folds import Fold

MAX_UNSEEN_SHARE = (
    0.2  # A class with no row is taken to be of average size, but all together no more.
)
DEFAULT_SLOPE, DEFAULT_INTERCEPT = 25.0, -4.0  # Beside other logits whose mean is 0.
_PRIOR_DEVIATIONS = np.array([10.0, 4.0])


def fit_zero_shot(
    blend_logits: Callable[[Fold], np.ndarray],
    cosines: Callable[[np.ndarray], np.ndarray],
    classes: np.ndarray,
    counts: np.ndarray,
    folds: list[Fold],
    rng: np.random.Generator,
) -> Arrays:
    """`slope` and `intercept`, for logits of the other classes whose mean is 0.

    Args:
        blend_logits: Trains on a fold, and gives its test rows' logits, [rows, C].
        cosines: From row numbers to their cosines with the names, [rows, C].
        classes: Each row's class.
        counts: Each class's rows.
        folds: Each is used with other classes masked.
        rng: Chooses those.
    """
    seen, unseen = rng.permutation(np.flatnonzero(counts)), np.count_nonzero(counts == 0)
    size = max(round(len(seen) * min(unseen / len(counts), MAX_UNSEEN_SHARE)), 1)
    trials = []
    for number, (train, test) in enumerate(folds):
        masked = np.roll(seen, -number * size)[:size]
        train = train[~np.isin(classes[train], masked)]
        if len(learned := np.unique(classes[train])) > 1:
            logits = blend_logits(Fold(train, test))[:, learned]
            truth = classes[test, None] == np.append(learned, masked)
            trials.append((logits - logits.mean(1, keepdims=True), cosines(test)[:, masked], truth))

    prior = np.array([DEFAULT_SLOPE, DEFAULT_INTERCEPT])

    def loss(values: np.ndarray) -> float:
        total = np.sum(((values - prior) / _PRIOR_DEVIATIONS) ** 2) / 2
        for logits, similarities, truth in trials:
            joined = np.hstack([logits, values[0] * similarities + values[1]])
            total -= special.log_softmax(joined, axis=1)[truth].sum()
        return total

    slope, intercept = optimize.minimize(loss, prior, bounds=[(0, None), (None, None)]).x
    # However many classes have no row, together they get the share that the masked ones had.
    return {"slope": slope, "intercept": intercept - np.log(max(unseen / size, 1))}
