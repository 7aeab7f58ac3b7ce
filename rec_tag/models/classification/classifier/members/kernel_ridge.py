"""Kernel ridge regression on each encoder's vectors."""

from collections.abc import Iterator
from functools import partial

from rec_tag.models.classification import solvers
from rec_tag.models.classification.classifier.features import Inputs
from rec_tag.models.classification.classifier.member import Member


def members(inputs: Inputs) -> Iterator[Member]:
    # Fine distinctions want little regularisation, and noisy ones much.
    sharp, smooth = (partial(solvers.ridge, alpha=alpha) for alpha in (1, 5))
    for features in inputs.embeddings:
        weight = 10 / len(inputs.embeddings)
        yield Member(f"kernel ridge on {features.name}", features, sharp, weight)
        yield Member(f"smooth kernel ridge on {features.name}", features, smooth)
