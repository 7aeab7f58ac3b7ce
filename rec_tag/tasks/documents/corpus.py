"""The data that tagging and classification models learn from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from itertools import chain

import numpy as np
import pandas as pd
import scipy

from rec_tag import text
from rec_tag.data.documents.documents import Documents, Schema
from rec_tag.data.documents.labels import fold_label
from rec_tag.lazy import tf
from rec_tag.tasks.documents.grouping import copy_numbers, group_numbers


@dataclass(frozen=True, eq=False)
class Corpus:
    """Documents, with their labels numbered by `names`. All parts of a corpus share its names.

    So a label may have no row in a part, and one that only --labels lists has none at all. Tags
    are numbered most frequent first, and classes by name. A row may have no tag.
    """

    documents: Documents
    names: tuple[str, ...] = ()
    # The corpus that this is a part of, and its rows there. A part keeps their texts and groups.
    whole: tuple[Corpus, np.ndarray] | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.documents)

    def take(self, rows: np.ndarray) -> Corpus:
        """The rows at these positions, or under a mask."""
        whole, places = self.whole or (self, np.arange(len(self)))
        return replace(self, documents=self.documents.take(rows), whole=(whole, places[rows]))

    def sample(self, size: int, rng: np.random.Generator) -> Corpus:
        """At most `size` rows."""
        return self if len(self) <= size else self.take(rng.choice(len(self), size, replace=False))

    @cached_property
    def texts(self) -> np.ndarray:
        """[N] cleaned str, as a Scorer gets them. A title is the first line."""
        if self.whole:
            return self.whole[0].texts[self.whole[1]]
        clean = partial(cleaned, schema=self.documents.schema)
        batches = text.map_texts(clean, self.documents.joined(), "Cleaning")
        return np.array([text.decode() for batch in batches for text in batch.numpy()], object)

    @property
    def contents(self) -> np.ndarray:
        """[N] str, as `TextBatch.contents`."""
        return reduce(lambda a, b: a + " " + b, self.documents.features.values(), self.texts)

    @cached_property
    def labels(self) -> scipy.sparse.csr_array:
        """[N, labels] of float32 ones, ascending in a row. Labels outside `names` are left out."""
        rows, which, spellings = self._mentions
        numbers = {fold_label(name): number for number, name in enumerate(self.names)}
        columns = np.array([numbers.get(fold_label(s), -1) for s in spellings], np.int32)[which]
        rows, columns = rows[columns >= 0], columns[columns >= 0]
        ones = np.ones(len(rows), np.float32)
        shape = len(self), len(self.names)
        return scipy.sparse.csr_array((ones, (rows, columns)), shape).sign()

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
    def duplicates(self) -> np.ndarray:
        """[N] hashes, equal where `texts` differ only in case and spaces. Such rows may merge."""
        # Rows that have features but no text are alike only if their features are.
        pairs = zip(self.texts, self.contents, strict=True)
        keys = (" ".join((text.strip() or whole).casefold().split()) for text, whole in pairs)
        return pd.util.hash_array(np.fromiter(keys, object, len(self)), categorize=False)

    @cached_property
    def copies(self) -> np.ndarray:
        """[N] hashes, equal where `texts` are nearly equal."""
        if self.whole:
            return self.whole[0].copies[self.whole[1]]
        return copy_numbers(self.texts, self.duplicates, self.classes)

    @cached_property
    def groups(self) -> np.ndarray:
        """[N] hashes, equal for the rows that must stay on one side of any split or fold."""
        if self.whole:
            return self.whole[0].groups[self.whole[1]]
        names = self.documents.groups
        return self.copies if names is None else group_numbers(self.copies, names)

    def with_all_names(self) -> Corpus:
        """The same rows, with their labels that `names` lacks added to it, most frequent first."""
        _, which, spellings = self._mentions
        names = {fold_label(name): name for name in self.names}
        # Ties go by readable name, so that codes are numbered as their names would be.
        ties = np.argsort(np.array(self._looked_up(spellings, "name"), object), kind="stable")
        for spelling in spellings[ties[np.argsort(-np.bincount(which)[ties], kind="stable")]]:
            names.setdefault(fold_label(spelling), spelling)
        return replace(self, names=tuple(names.values()))

    def with_listed_names(self) -> Corpus:
        """The same rows, with the labels that only --labels lists added to the end of `names`."""
        if (table := self.documents.label_table) is None:
            return self
        known = set(map(fold_label, self.names))
        listed = [label for label in table["label"] if fold_label(label) not in known]
        return replace(self, names=(*self.names, *listed))

    def with_sorted_names(self) -> Corpus:
        """The same rows, with the labels numbered in the order of their readable names."""
        pairs = sorted(zip(self.readable_names, self.names, strict=True))
        return replace(self, names=tuple(name for _, name in pairs))

    @cached_property
    def readable_names(self) -> tuple[str, ...]:
        """For each of `names`, its name in the --labels table, or else the label itself."""
        return self._looked_up(self.names, "name")

    @cached_property
    def descriptions(self) -> tuple[str, ...]:
        """For each of `names`, its description in the --labels table, or else an empty string."""
        return self._looked_up(self.names, "description")

    @cached_property
    def is_listed(self) -> np.ndarray:
        """[labels] mask of those that the --labels table lists."""
        return np.array(list(map(bool, self._looked_up(self.names, "label"))), bool)

    def _looked_up(self, labels: Iterable[str], column: str) -> tuple[str, ...]:
        """Each label's cell in a column of the --labels table. A name defaults to the label."""
        table = self.documents.label_table
        cells = (
            {}
            if table is None
            else table.set_index(table["label"].map(fold_label))[column].to_dict()
        )
        return tuple(
            cells.get(fold_label(label)) or (label if column == "name" else "") for label in labels
        )

    @property
    def _mentions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each label of each row, its row and its place among the sorted spellings."""
        labels = self.documents.labels or []
        rows = np.repeat(np.arange(len(labels), dtype=np.int32), list(map(len, labels)))
        which, spellings = pd.factorize(np.fromiter(chain.from_iterable(labels), object), sort=True)
        return rows, which, spellings


def cleaned(raw: tf.Tensor, schema: Schema) -> tf.Tensor:
    """[B] texts, as a model of this schema reads them."""
    return text.clean(raw, has_title(schema), schema.skips_quotes)


def has_title(schema: Schema) -> bool:
    return len(schema.text) > 1 or schema.text[0].strip().casefold() == "title"
