"""Scoring the listed classes that have no training row, by their names alone.

Such a class's logit is a slope times the cosine between text and name, plus an intercept. To learn
those two, the blend is trained with some classes' rows taken out, and tested on all the classes.
"""

from collections.abc import Callable

import numpy as np

from rec_tag.contracts import Arrays
from rec_tag.ops.logistic import fit_logits, softmax_loss
from rec_tag.tasks.documents.folds import Fold

# A class with no row is taken to be of average size, but all together no more than this.
MAX_UNSEEN_SHARE = 0.2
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

    slope, intercept = _fit_line(trials) if trials else (DEFAULT_SLOPE, DEFAULT_INTERCEPT)
    # However many classes have no row, together they get the share that the masked ones had.
    return {"slope": slope, "intercept": intercept - np.log(max(unseen / size, 1))}


def _fit_line(trials: list[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> np.ndarray:
    """From each fold's logits of the learned classes, cosines of the masked ones, and truth."""
    features, offsets, targets, lengths = [], [], [], []
    for logits, cosines, truth in trials:
        line = np.dstack([cosines, np.ones_like(cosines)])
        features.append(np.pad(line, [(0, 0), (logits.shape[1], 0), (0, 0)]).reshape(-1, 2))
        offsets.append(np.hstack([logits, np.zeros_like(cosines)]).ravel())
        targets.append(truth.ravel().astype(float))
        lengths.append(np.full(len(truth), truth.shape[1]))
    return fit_logits(
        np.vstack(features, dtype=float),
        softmax_loss(np.hstack(targets), np.hstack(lengths)),
        offsets=np.hstack(offsets),
        prior=np.array([DEFAULT_SLOPE, DEFAULT_INTERCEPT]),
        penalty=_PRIOR_DEVIATIONS**-2,
        bounds=[(0, None), (None, None)],
    )
