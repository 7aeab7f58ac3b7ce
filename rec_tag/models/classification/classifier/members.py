"""The linear models that `classifier` adds up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import stats

from rec_tag.models.classification import solvers
from rec_tag.models.parts.linear_map import LinearMap

_NAME_TRIAL_ROWS = 1000


@dataclass(frozen=True)
class Member:
    name: str
    features: str
    solve: solvers.Solver
    default_weight: float  # Its weight in the blend if there are too few rows to fit one.


def members_for(
    classes: int, embeddings: Sequence[str], name_cosines: Mapping[str, LinearMap]
) -> list[Member]:
    """Those that can afford so many classes. `embeddings` names the features of each encoder."""
    members = [
        Member("svm", "words", solvers.svm, 1.5),
        Member("naive Bayes", "words", solvers.naive_bayes, 0),
        Member("centroids of characters", "characters", solvers.nearest_centroid, 4),
    ]
    if classes <= solvers.MAX_DENSE_CLASSES:
        members.append(Member("svm on characters", "characters", solvers.svm, 1))
        members.append(Member("svm on log-count ratios", "presence", solvers.ratio_svm, 0))
        members.append(Member("svm on prefixes", "prefixes", solvers.ratio_svm, 0))
    for name in embeddings:
        # Fine distinctions want little regularisation, and noisy ones much.
        sharp, smooth = (partial(solvers.ridge, alpha=alpha) for alpha in (0.3, 5))
        members.append(Member(f"kernel ridge on {name}", name, sharp, 10 / len(embeddings)))
        members.append(Member(f"smooth kernel ridge on {name}", name, smooth, 0))
    for name, cosines in name_cosines.items():
        fixed = partial(_fixed, cosines)
        members.append(Member(f"class names in {name}", name, fixed, 12 / len(name_cosines)))
    return members


def _fixed(fitted: LinearMap, *training_data: object) -> LinearMap:
    return fitted


def names_are_informative(
    name_cosines: LinearMap, features: np.ndarray, classes: np.ndarray
) -> bool:
    """Whether a text is nearest to its own class's name more often than chance. Codes are not."""
    sample = slice(None, None, len(classes) // _NAME_TRIAL_ROWS + 1)
    present = np.unique(classes)
    right = present[name_cosines.scores(features[sample])[:, present].argmax(1)] == classes[sample]
    return stats.binomtest(int(right.sum()), len(right), 1 / len(present), "greater").pvalue < 0.05
