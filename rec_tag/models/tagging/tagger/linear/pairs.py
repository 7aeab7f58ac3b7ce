"""The pairs of a term and a tag that get a weight, and what the training data says of each."""

from __future__ import annotations

from copy import copy
from itertools import pairwise

import numpy as np
from scipy import sparse

from rec_tag.ops.sparse import best_of_product, best_of_rows
from rec_tag.text.batches import split_batches

TAGS_PER_TERM, NAMES_PER_TERM = 64, 16
PSEUDO_COUNT = 2  # So many texts without the tag are added to each term's.
_LOOKUPS_AT_ONCE = 2**21


class Pairs:
    """A term goes with the tags that most of its texts have, and with those that it names.

    `matrix` [N, terms] says how much each text counts towards each of its terms, and fewer than
    `min_texts` texts make no pair. `names` [tags, terms] is a bag of terms. `kinds` has the first
    column of each kind of term, and then their number. The first kind is single words.
    """

    def __init__(
        self,
        matrix: sparse.csr_array,
        labels: sparse.csr_array,
        names: sparse.csr_array,
        kinds: np.ndarray,
        min_texts: int,
    ) -> None:
        together = best_of_product(matrix.T, labels, TAGS_PER_TERM, above=min_texts - 0.5)
        named = best_of_rows(names.power(2).T, NAMES_PER_TERM)
        # Complex numbers carry both values through the union of the two patterns.
        both = together.sorted_indices() + 1j * named.sorted_indices()
        self.shape, self.starts, self.tags = both.shape, both.indptr, both.indices
        self.terms = both.tocoo().row
        self.together, self.name_share = both.data.real.copy(), both.data.imag.copy()
        self.frequency = matrix.sum(0)
        self.counts = np.maximum(labels.sum(0), 1)
        self.is_one_word = np.diff(names[:, : kinds[1]].indptr) == 1
        self.kinds = [slice(*ends) for ends in pairwise(self.starts[kinds])]
        self._numbers = self.matrix(np.arange(1, len(self) + 1, dtype=np.int32))

    def __len__(self) -> int:
        return len(self.tags)

    def matrix(self, values: np.ndarray) -> sparse.csr_array:
        """[terms, tags], from a value for each pair."""
        return sparse.csr_array((values, self.tags, self.starts), self.shape)

    def without(self, matrix: sparse.csr_array, labels: sparse.csr_array, min_texts: int) -> Pairs:
        """The same pairs, with what the other texts say of them.

        A tag's count loses nothing: where the tags have equally many rows, that would give the
        answer away.
        """
        others = copy(self)
        together = self.together - values_at((matrix.T @ labels).tocsr(), self.terms, self.tags)
        others.together = np.where(together >= min_texts, together, 0)
        others.frequency = self.frequency - matrix.sum(0)
        return others

    def features(self, some: slice | np.ndarray) -> np.ndarray:
        """[F, pairs]."""
        together, frequency = self.together[some], self.frequency[self.terms[some]]
        share, tags = self.name_share[some], self.tags[some]
        precision = together / (frequency + PSEUDO_COUNT)
        recall = together / (self.counts[tags] + PSEUDO_COUNT + 1)
        root, logs = np.sqrt(precision), np.log1p([together, frequency, self.counts[tags]]) / 4
        return np.vstack(
            [
                [precision, root, np.sqrt(root), recall, root * np.sqrt(recall)],
                [precision * logs[0], *(root * logs)],
                [share, share**2, share * self.is_one_word[tags]],
                [share * precision, share * root, *(share * logs[1:])],
            ]
        )

    def in_cells(self, matrix: sparse.csr_array, cells: sparse.csr_array) -> sparse.csr_array:
        """[cells, pairs]: for each entry of `cells` [N, tags], its text's terms with its tag."""

        def part(rows: slice) -> sparse.csr_array:
            chosen = cells[rows].tocoo()
            terms = matrix[rows][chosen.row]
            if not terms.nnz:
                return sparse.csr_array((chosen.nnz, len(self)), dtype=np.float32)
            numbers = self._numbers[terms.indices, np.repeat(chosen.col, np.diff(terms.indptr))]
            found = np.flatnonzero(numbers)
            starts = np.searchsorted(found, terms.indptr).astype(np.int32)
            entries = terms.data[found], numbers[found] - 1, starts
            return sparse.csr_array(entries, (chosen.nnz, len(self)))

        lookups = np.diff(matrix.indptr) * np.diff(cells.indptr).astype(np.int64)
        parts = split_batches(lookups, len(lookups), _LOOKUPS_AT_ONCE)
        return sparse.vstack([*map(part, parts)], "csr")


def values_at(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """SciPy would give a sparse result for no cells."""
    return matrix.sorted_indices()[rows, columns] if len(rows) else np.zeros(0, matrix.dtype)
