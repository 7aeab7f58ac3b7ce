"""The linear models that `classifier` adds up."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import stats

from rec_tag.models.classification import solvers
from rec_tag.models.classification.linear_map import LinearMap, Matrix

EMBEDDING = "embedding"  # The name of the features that come from the encoder.
_NAME_TRIAL_ROWS = 1000


@dataclass(frozen=True)
class Member:
    name: str
    features: str
    solve: solvers.Solver
    default_weight: float  # Its weight in the blend if there are too few rows to fit one.


def members_for(
    matrices: Mapping[str, Matrix], classes: int, name_cosines: LinearMap | None
) -> list[Member]:
    """Those that have their features, and that can afford so many classes."""
    members = [
        Member("svm", "words", solvers.svm, 1.5),
        Member("naive Bayes", "words", solvers.naive_bayes, 0),
        Member("centroids of characters", "characters", solvers.nearest_centroid, 4),
    ]
    if classes <= solvers.MAX_DENSE_CLASSES:
        members.append(Member("svm on characters", "characters", solvers.svm, 1))
        members.append(Member("svm on log-count ratios", "presence", solvers.ratio_svm, 0))
        members.append(Member("svm on prefixes", "prefixes", solvers.ratio_svm, 0))
    if EMBEDDING in matrices:
        # Fine distinctions want little regularisation, and noisy ones much.
        members.append(Member("kernel ridge", EMBEDDING, partial(solvers.ridge, alpha=0.1), 10))
        members.append(Member("smooth kernel ridge", EMBEDDING, partial(solvers.ridge, alpha=3), 0))
    if name_cosines is not None:
        members.append(Member("class names", EMBEDDING, lambda *_: name_cosines, 12))
    return members


def names_are_informative(
    name_cosines: LinearMap, features: np.ndarray, classes: np.ndarray
) -> bool:
    """Whether a text is nearest to its own class's name more often than chance. Codes are not."""
    sample = slice(None, None, len(classes) // _NAME_TRIAL_ROWS + 1)
    present = np.unique(classes)
    right = present[name_cosines.scores(features[sample])[:, present].argmax(1)] == classes[sample]
    return stats.binomtest(int(right.sum()), len(right), 1 / len(present), "greater").pvalue < 0.05
