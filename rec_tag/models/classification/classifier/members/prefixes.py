"""An SVM on the first letters of each word, which stand in for its stem."""

from collections.abc import Iterator

from rec_tag.models.classification import solvers
from rec_tag.models.classification.classifier.features import Inputs
from rec_tag.models.classification.classifier.member import Member
from rec_tag.text.tfidf import Terms


def members(inputs: Inputs) -> Iterator[Member]:
    if inputs.has_dense_weights and not inputs.is_fast:
        terms = Terms(unit="prefix", ngrams=(1, 1), max_terms=inputs.max_terms // 4)
        yield Member("svm on prefixes", inputs.bag(terms), solvers.ratio_svm)
