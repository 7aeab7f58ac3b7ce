"""What the retrievers know of the training texts before they see a tag: terms and vectors."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from rec_tag.models.tagging.tagger.distinct import DistinctTexts
from rec_tag.ops.vectors import centre_and_normalise, coarse_mean
from rec_tag.text.tfidf import BagOfTerms, Terms

_TERMS = (
    Terms(unit="stem", ngrams=(1, 1), max_terms=4_000_000),
    Terms(unit="prefix", ngrams=(1, 1), scale=0.7),
    # Most bigrams are rare, so a table of those in two texts would show which texts were learned.
    Terms(unit="stem", ngrams=(2, 2), scale=0.6, min_texts=5),
)
_TITLE = Terms(unit="stem", ngrams=(1, 1), title_only=True, scale=0.8)


class TagNames(NamedTuple):
    names: tuple[str, ...]
    descriptions: tuple[str, ...]  # Empty for a tag that has none.
    vectors: np.ndarray  # [tags, D], of both.


@dataclass(frozen=True)
class TrainingIndex:
    """It has a row for each distinct text. Only `bag`, `mean` and `tags` may be saved."""

    texts: np.ndarray
    weights: np.ndarray  # [N]: how much each text counts towards `privacy.MIN_TEXTS`.
    bag: BagOfTerms
    terms: sparse.csr_array  # [N, terms] tf-idf, of length 1.
    mean: np.ndarray  # [D] of the encoder's vectors. With no encoder, D is 0.
    vectors: np.ndarray  # [N, D], less the mean and of length 1.
    tags: TagNames

    @classmethod
    def of(
        cls, distinct: DistinctTexts, vectors: np.ndarray, tags: TagNames, keep_single: bool
    ) -> TrainingIndex:
        wanted = (*_TERMS, _TITLE) if distinct.has_bodies else _TERMS
        kinds = [replace(kind, keep_single=keep_single) for kind in wanted]
        bag, terms = BagOfTerms.fit(distinct.texts, *kinds, copies=distinct.copies)
        mean = coarse_mean(vectors)
        units = centre_and_normalise(vectors, mean).numpy()
        terms = normalize(terms, copy=False)
        return cls(distinct.texts, distinct.weights, bag, terms, mean, units, tags)

    def __len__(self) -> int:
        return len(self.texts)


def bare_names(names: Sequence[str]) -> list[str]:
    """In "bass (fish)" the brackets only say which bass is meant."""
    return [re.sub(r"\s+\(.*\)$", "", name) for name in names]
