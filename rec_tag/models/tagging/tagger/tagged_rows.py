"""The rows that a retriever learns from, and the statistics of them that it may save.

A statistic of one text would give that text away. So a term or a tag goes with a tag only if two
texts have both, and a rare tag gets no vector.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.models.tagging.tagger.index import TrainingIndex
from rec_tag.ops.sparse import best_of_product
from rec_tag.text.privacy import MIN_TEXTS

TAGS_PER_TERM = 256
ENOUGH_FOR_VECTOR = 10  # A mean of fewer texts tells them from others better than answers do.
TEXTS_PER_VECTOR = 3  # At least, on few-shot data too.
_SEARCHED_TEXTS, _TAGS_AT_ONCE = 8192, 1024  # In the search for texts like a rare tag's.


@dataclass(frozen=True)
class TaggedRows:
    """A fold's training rows, or all the rows of the index."""

    index: TrainingIndex
    rows: np.ndarray  # [n] ascending rows of the index.
    labels: sparse.csr_array  # [n, tags]
    keep_single: bool  # If so, the statistics of single texts are kept too.

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def counts(self) -> np.ndarray:
        """[tags]: how many texts have each."""
        return self.labels.sum(0)

    @property
    def min_texts(self) -> int:
        return 1 if self.keep_single else MIN_TEXTS

    def frequencies(self, matrix: sparse.csr_array) -> np.ndarray:
        """[columns]: how many texts have each column of `matrix` [n, columns]."""
        return self.index.weights[self.rows] @ matrix.sign()

    def co_occurrences(self, matrix: sparse.csr_array, most: int) -> sparse.csr_array:
        """[columns, tags]: how many texts have both, for the `most` commonest tags of a column."""
        weighted = sparse.diags_array(self.index.weights[self.rows]) @ self.labels.sign()
        return best_of_product(matrix.sign().T, weighted, most, above=self.min_texts - 0.5)

    @cached_property
    def term_frequencies(self) -> np.ndarray:
        return self.frequencies(self.index.terms[self.rows])

    @cached_property
    def pairs(self) -> sparse.csr_array:
        """[terms, tags] `co_occurrences`. No other pair may have a weight."""
        return self.co_occurrences(self.index.terms[self.rows], TAGS_PER_TERM)

    @cached_property
    def has_vector(self) -> np.ndarray:
        """[tags] mask of those that may have weights on the encoder's vectors.

        Where most texts have only rare tags, as in few-shot data, the model can't do without them.
        """
        sizes = self.labels.sign().sum(0)
        if self.keep_single or not sizes.any():
            return sizes > 0
        commonest = self.labels.sign().multiply(sizes).max(1).data  # Of each tagged text.
        return sizes >= min(ENOUGH_FOR_VECTOR, np.median(commonest) * 2 / 3)

    @cached_property
    def padded_labels(self) -> sparse.csr_array:
        """`labels`, and for a vector of too few texts the texts that are nearest to those."""
        members = self.labels.sign()
        sizes = members.sum(0).astype(int)
        rare = np.flatnonzero(self.has_vector & (sizes < TEXTS_PER_VECTOR))
        if self.keep_single or not self.index.vectors.shape[1] or not len(rare):
            return self.labels
        vectors, by_tag = self.index.vectors[self.rows], members.T.tocsr()

        def nearest_others(tags: np.ndarray) -> np.ndarray:
            products = by_tag[tags] @ vectors @ vectors[:_SEARCHED_TEXTS].T
            products[by_tag[tags][:, :_SEARCHED_TEXTS].nonzero()] = -np.inf
            return tf.math.top_k(products, min(TEXTS_PER_VECTOR - 1, len(self))).indices.numpy()

        parts = np.split(rare, range(_TAGS_AT_ONCE, len(rare), _TAGS_AT_ONCE))
        nearest = np.vstack([*map(nearest_others, parts)])
        which, places = np.nonzero(sizes[rare, None] + range(nearest.shape[1]) < TEXTS_PER_VECTOR)
        entries = np.ones(len(which), np.float32), (nearest[which, places], rare[which])
        return self.labels + sparse.csr_array(entries, self.labels.shape)
