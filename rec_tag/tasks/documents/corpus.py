"""The data that tagging and classification models learn from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rec_tag import text
from rec_tag.data.documents.documents import Documents, Schema
from rec_tag.data.documents.labels import fold_label

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Corpus:
    """Documents, with their labels numbered by `names`. All parts of a corpus share its names.

    So a label may have no row in a part. Tags are numbered most frequent first, classes by name.
    """

    documents: Documents
    names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.documents)

    def take(self, rows: np.ndarray) -> Corpus:
        return replace(self, documents=self.documents.take(rows))

    def sample(self, size: int, rng: np.random.Generator) -> Corpus:
        """At most `size` rows."""
        return self if len(self) <= size else self.take(rng.choice(len(self), size, replace=False))

    @cached_property
    def texts(self) -> np.ndarray:
        """[N] cleaned str, as a Scorer gets them. A title is the first line."""
        titled = has_title(self.documents.schema)
        batches = text.map_texts(
            lambda raw: text.clean(raw, titled), self.documents.joined(), "Cleaning"
        )
        return np.array([text.decode() for batch in batches for text in batch.numpy()], object)

    @cached_property
    def labels(self) -> csr_array:
        """[N, labels] of float32 ones, ascending in a row. Labels outside `names` are left out."""
        from scipy.sparse import csr_array

        rows, which, spellings = self._mentions
        numbers = {fold_label(name): number for number, name in enumerate(self.names)}
        columns = np.array([numbers.get(fold_label(s), -1) for s in spellings], np.int32)[which]
        rows, columns = rows[columns >= 0], columns[columns >= 0]
        ones = np.ones(len(rows), np.float32)
        return csr_array((ones, (rows, columns)), (len(self), len(self.names))).sign()

    @cached_property
    def classes(self) -> np.ndarray:
        """[N]: each row's first label, so its class or its most frequent tag. -1 if it has none."""
        starts = self.labels.indptr
        return np.where(np.diff(starts) > 0, np.append(self.labels.indices, -1)[starts[:-1]], -1)

    @cached_property
    def counts(self) -> np.ndarray:
        """[labels]: how many rows have each."""
        return np.bincount(self.labels.indices, minlength=len(self.names))

    @cached_property
    def groups(self) -> np.ndarray:
        """[N] numbers, equal where texts differ only in case and spaces. Keep a group together."""
        keys = (" ".join(text.casefold().split()) for text in self.documents.joined())
        return pd.util.hash_array(np.fromiter(keys, object, len(self)), categorize=False)

    def with_all_names(self) -> Corpus:
        """The same rows, with the labels that `names` lacks added to it, most frequent first."""
        _, which, spellings = self._mentions
        names = {fold_label(name): name for name in self.names}
        for spelling in spellings[np.argsort(-np.bincount(which), kind="stable")]:
            names.setdefault(fold_label(spelling), spelling)
        return replace(self, names=tuple(names.values()))

    @property
    def _mentions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each label of each row, its row and its place among the sorted spellings."""
        labels = self.documents.labels or []
        rows = np.repeat(np.arange(len(labels), dtype=np.int32), list(map(len, labels)))
        which, spellings = pd.factorize(np.fromiter(chain.from_iterable(labels), object), sort=True)
        return rows, which, spellings


def has_title(schema: Schema) -> bool:
    return len(schema.text) > 1 or schema.text[0].strip().casefold() == "title"
