"""The training data with one row for each distinct text."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.text.privacy import text_weights


@dataclass(frozen=True)
class DistinctTexts:
    """The rows are in the order of their hashes, so the first are a random sample."""

    texts: np.ndarray
    labels: sparse.csr_array  # [N, tags]: the share of a text's copies that have the tag.
    copies: np.ndarray  # [N]
    groups: np.ndarray  # [N]
    strata: np.ndarray  # [N]: a text's most frequent tag, or -1.

    @classmethod
    def of(cls, corpus: Corpus) -> DistinctTexts:
        _, first, which, copies = np.unique(corpus.duplicates, True, True, True)
        shares = (1 / copies[which]).astype(np.float32)
        places = which.astype(np.int32), np.arange(len(which), dtype=np.int32)
        labels = sparse.csr_array((shares, places)) @ corpus.labels
        return cls(corpus.texts[first], labels, copies, corpus.groups[first], corpus.classes[first])

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def weights(self) -> np.ndarray:
        """[N]: how much each counts towards `privacy.MIN_TEXTS`."""
        return text_weights(self.texts, self.copies).astype(np.float32)

    @property
    def has_bodies(self) -> bool:
        return any("\n" in text.rstrip() for text in self.texts)
