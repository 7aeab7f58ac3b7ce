"""The members on character n-grams, which know a misspelt or inflected word."""

from collections.abc import Iterator

from rec_tag.models.classification import solvers
from rec_tag.models.classification.classifier.features import Inputs
from rec_tag.models.classification.classifier.member import Member


def members(inputs: Inputs) -> Iterator[Member]:
    features = inputs.characters
    yield Member("centroids of characters", features, solvers.nearest_centroid, default_weight=4)
    if inputs.has_dense_weights:
        yield Member("svm on characters", features, solvers.svm, default_weight=1)
