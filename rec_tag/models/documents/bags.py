"""The options of the models that read a bag of n-grams."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from rec_tag import text
from rec_tag.errors import OptionError
from rec_tag.models.terms import TermOptions
from rec_tag.options import option
from rec_tag.tasks.documents.corpus import Corpus

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, kw_only=True)
class BagOptions(TermOptions):
    ngrams: tuple[int, ...] = option(
        (1, 2), "the shortest and the longest word n-gram, such as 1,2", search=[(1, 1), (1, 3)]
    )
    weighting: Literal["tfidf", "counts", "binary"] = option(
        "tfidf", "the value of a term", search=["tfidf", "binary"]
    )
    max_terms: int = option(2_000_000, "how many of the most frequent terms are kept", ge=1)

    def fit_bag(self, train: Corpus) -> tuple[text.BagOfTerms, csr_array]:
        """The featurizer, and its matrix of the training texts."""
        if len(self.ngrams) != 2 or not 1 <= self.ngrams[0] <= self.ngrams[1] <= 8:
            raise OptionError(
                f"--ngrams can't be {','.join(map(str, self.ngrams))}. Give the shortest and the "
                "longest length, from 1 to 8, such as 1,2."
            )
        ngrams = self.ngrams[0], self.ngrams[1]
        terms = text.Terms(
            ngrams=ngrams,
            weighting=self.weighting,
            max_terms=self.max_terms,
            keep_single=self.keep_single_terms,
        )
        return text.BagOfTerms.fit(train.texts, terms)
