"""Naive Bayes. In both its forms the log-odds are linear in the features."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Literal

from rec_tag import text
from rec_tag.models.classification import solvers
from rec_tag.models.classification.linear import LinearClassifier
from rec_tag.options import option
from rec_tag.registry import register
from rec_tag.tasks.documents.corpus import Corpus

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@register("naive_bayes", task="classification")
class NaiveBayes(LinearClassifier):
    """Multinomial or Bernoulli naive Bayes on word n-grams.

    McCallum and Nigam (1998), A Comparison of Event Models for Naive Bayes Text Classification.
    """

    variant: Literal["multinomial", "bernoulli"] = option(
        "multinomial",
        "bernoulli sees only whether a term occurs, whatever --weighting says",
        search=["bernoulli"],
    )
    smoothing: float = option(
        0.1, "added to each term's total in each class", search=(0.003, 3.0), gt=0
    )

    def fit_bag(self, train: Corpus) -> tuple[text.BagOfTerms, csr_array]:
        weighting = "binary" if self.variant == "bernoulli" else self.weighting
        return LinearClassifier.fit_bag(replace(self, weighting=weighting), train)

    def solver(self, seed: int) -> solvers.Solver:
        bernoulli = self.variant == "bernoulli"
        return partial(solvers.naive_bayes, smoothing=self.smoothing, bernoulli=bernoulli)
