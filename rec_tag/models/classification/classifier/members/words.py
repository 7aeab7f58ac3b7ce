"""The members on word n-grams."""

from collections.abc import Iterator

from rec_tag.models.classification import solvers
from rec_tag.models.classification.classifier.features import Inputs
from rec_tag.models.classification.classifier.member import Member


def members(inputs: Inputs) -> Iterator[Member]:
    yield Member("svm", inputs.words, solvers.svm, default_weight=1.5)
    yield Member("naive Bayes", inputs.words, solvers.naive_bayes)
    if inputs.has_dense_weights and not inputs.is_fast:
        yield Member("svm on log-count ratios", inputs.presence, solvers.ratio_svm)
