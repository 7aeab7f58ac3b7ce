"""The pairs of a term and a tag that get a weight, and what the training data says of each."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from rec_tag.ops.sparse import best_of_product, best_of_rows
from rec_tag.text.batches import in_threads, split_batches

TAGS_PER_TERM, NAMES_PER_TERM = 64, 16
PSEUDO_COUNT = 2  # So many texts without the tag are added to each term's.
_LOOKUPS_AT_ONCE = 2**21


class Pairs:
    """A term goes with the tags that most of its texts have, and with those that it names.

    `matrix` [N, terms] and `names` [tags, terms] are bags of terms. `kinds` has the first column
    of each kind of term, and then their number. The first kind is single words.
    """

    def __init__(
        self,
        matrix: sparse.csr_array,
        labels: sparse.csr_array,
        names: sparse.csr_array,
        kinds: np.ndarray,
    ) -> None:
        by_term = matrix.sign().T.tocsr()
        together = best_of_product(by_term, labels, TAGS_PER_TERM)
        named = best_of_rows(names.power(2).T, NAMES_PER_TERM)
        # Complex numbers carry both values through the union of the two patterns.
        both = together.sorted_indices() + 1j * named.sorted_indices()
        self.shape, self.starts, self.tags = both.shape, both.indptr, both.indices
        self.together, self.name_share = both.data.real.copy(), both.data.imag.copy()
        self.frequency = np.repeat(np.diff(by_term.indptr), np.diff(self.starts)).astype(np.float32)
        self.counts = np.maximum(labels.sum(0), 1)
        self.is_one_word = np.diff(names[:, : kinds[1]].indptr) == 1
        self.kinds = [slice(*ends) for ends in pairwise(self.starts[kinds])]
        self._numbers = self.matrix(np.arange(1, len(self) + 1, dtype=np.int32))

    def __len__(self) -> int:
        return len(self.tags)

    def matrix(self, values: np.ndarray) -> sparse.csr_array:
        """[terms, tags], from a value for each pair."""
        return sparse.csr_array((values, self.tags, self.starts), self.shape)

    def features(self, some: slice | np.ndarray, had_tag: bool | None) -> np.ndarray:
        """[F, pairs], as they are without one of the term's texts, which `had_tag` or didn't.

        With None, no text is left out. A tag's count never loses one: where the tags have equally
        many rows, that would give the answer away.
        """
        together = np.maximum(self.together[some] - bool(had_tag), 0)
        frequency = np.maximum(self.frequency[some] - (had_tag is not None), 0)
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
        return sparse.vstack(in_threads(part, parts, "Pairing terms and tags"), "csr")
