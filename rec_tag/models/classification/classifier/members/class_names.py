"""The cosine between a text's vector and that of each class's name."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import stats

from rec_tag.models.classification.classifier.features import Inputs
from rec_tag.models.classification.classifier.member import Member
from rec_tag.models.parts.linear_map import LinearMap

_TRIAL_ROWS = 1000


def members(inputs: Inputs) -> Iterator[Member]:
    for features in inputs.embeddings:
        cosines = features.name_cosines
        if _are_informative(cosines, features.matrix, inputs.train.classes):
            weight = 12 / len(inputs.embeddings)
            solve = partial(_fixed, cosines)
            yield Member(f"class names in {features.name}", features, solve, weight)


def _fixed(fitted: LinearMap, *training_data: object) -> LinearMap:
    return fitted


def _are_informative(cosines: LinearMap, features: np.ndarray, classes: np.ndarray) -> bool:
    """Whether a text is nearest to its own class's name more often than chance. Codes are not."""
    sample = slice(None, None, len(classes) // _TRIAL_ROWS + 1)
    present = np.unique(classes)
    right = present[cosines.scores(features[sample])[:, present].argmax(1)] == classes[sample]
    return stats.binomtest(int(right.sum()), len(right), 1 / len(present), "greater").pvalue < 0.05
