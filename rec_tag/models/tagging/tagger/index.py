"""What the retrievers learn from: the training texts, and the names of the tags."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.text.tfidf import BagOfTerms, Terms


@dataclass(frozen=True)
class TrainingIndex:
    """The training data with a row per distinct text, so that leaving a row out leaves no twin.

    The rows are in the order of their hashes, so the first are a random sample.
    """

    texts: np.ndarray
    labels: sparse.csr_array  # [N, tags]: the share of a text's copies that have the tag.
    copies: np.ndarray  # [N]
    vectors: np.ndarray  # [N, D] from the encoder. With none, D is 0.
    # Texts that were taken out still count towards the vocabulary, so that it stays the same.
    removed_texts: np.ndarray = field(default_factory=lambda: np.zeros(0, object))

    @classmethod
    def of(cls, corpus: Corpus) -> TrainingIndex:
        """An index that has no vectors yet."""
        _, first, group, copies = np.unique(corpus.groups, True, True, True)
        shares = (1 / copies[group]).astype(np.float32)
        places = group.astype(np.int32), np.arange(len(group), dtype=np.int32)
        labels = sparse.csr_array((shares, places)) @ corpus.labels
        return cls(corpus.texts[first], labels, copies, np.zeros((len(first), 0), np.float32))

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def counts(self) -> np.ndarray:
        return self.labels.sum(0)

    @property
    def has_bodies(self) -> bool:
        return any("\n" in text.rstrip() for text in self.texts)

    def first(self, count: int) -> TrainingIndex:
        return replace(self._take(slice(count)), removed_texts=self.removed_texts[:count])

    def without(self, rows: np.ndarray, tags: np.ndarray) -> TrainingIndex:
        """The index without the rows and the tags' examples under these two masks."""
        index = self._take(np.flatnonzero(~rows))
        labels = index.labels @ sparse.diags_array(~tags, dtype=np.float32, format="csr")
        return replace(index, labels=labels, removed_texts=self.texts[rows])

    def fit_terms(self, *kinds: Terms) -> tuple[BagOfTerms, sparse.csr_array]:
        """A bag of terms, and its matrix of the texts."""
        texts = np.concatenate([self.texts, self.removed_texts])
        copies = np.pad(self.copies, (0, len(self.removed_texts)), constant_values=1)
        bag, matrix = BagOfTerms.fit(texts, *kinds, copies=copies)
        return bag, matrix[: len(self)] if len(self.removed_texts) else matrix

    def _take(self, rows: slice | np.ndarray) -> TrainingIndex:
        parts = self.texts, self.labels, self.copies, self.vectors
        return TrainingIndex(*(part[rows] for part in parts))


def bare_names(names: Sequence[str]) -> list[str]:
    """In "bass (fish)" the brackets only say which bass is meant."""
    return [re.sub(r"\s+\(.*\)$", "", name) for name in names]


class TagNames(NamedTuple):
    names: tuple[str, ...]
    descriptions: tuple[str, ...]  # Empty for a tag that has none.
    vectors: np.ndarray  # [tags, D], of both.
