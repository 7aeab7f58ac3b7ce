"""Kernel ridge regression: the strongest scorer, and the only one whose arrays are square."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf
from scipy import linalg

from rec_tag.contracts import Arrays
from rec_tag.progress import track
from rec_tag.text.cells import Cells, SparseRows, Stored
from rec_tag.text.evidence.memory import PROPOSALS, Candidates, Memory, Opinion, Query
from rec_tag.text.tfidf import BagOfTerms, Terms

# It learns from at most so many texts, which makes a kernel of 1 GB, and so many tags.
MAX_TEXTS = 16_000
MAX_TAGS = 2_000

PENALTY = 1.0
COMMON_TERMS = 768  # These are multiplied as a dense matrix, which is quicker.
_KINDS = (
    Terms(ngrams=(1, 2)),
    Terms(unit="character", ngrams=(3, 5), title_only=True, max_words=50, scale=0.7),
)


def suits(memory: Memory) -> bool:
    """A sample of a larger corpus is worth the time only if it shows most tags many times."""
    counts = np.sort(memory.counts)[::-1][:MAX_TAGS]
    well_shown = counts[counts * MAX_TEXTS / len(memory) >= 20]
    return len(memory) <= MAX_TEXTS or well_shown.sum() >= 0.7 * memory.counts.sum()


class Ridge:
    def __init__(
        self,
        memory: Memory,
        vectors: np.ndarray,
        once: Callable[[str, Callable[[], Arrays]], Arrays],
    ) -> None:
        # The rows of a Memory are in the order of their hashes, so the first are a random sample.
        self.size = min(len(memory), MAX_TEXTS)
        self.bag, matrix = BagOfTerms.fit(memory.texts[: self.size], *_KINDS)
        self.vectors = Stored(vectors[: self.size])
        by_term = matrix.T.tocsr()
        common = np.argsort(-np.diff(by_term.indptr), kind="stable")[:COMMON_TERMS]
        places = np.full(self.bag.size, COMMON_TERMS)
        places[common] = np.arange(len(common))
        self.places = Stored(places, np.int32)
        self.common = Stored(by_term[common].toarray())
        rare = by_term.multiply((places == COMMON_TERMS)[:, None]).tocsr()
        rare.eliminate_zeros()
        self.rare = SparseRows(rare)

        targets = memory.labels[: self.size, :MAX_TAGS].toarray()
        solved = once("ridge", lambda: _solve(self._gram(matrix), targets))
        self.weights = Stored(solved["weights"])
        self.own_parts = Stored(solved["own_parts"])

    def __call__(self, query: Query) -> list[Opinion]:
        kernel = self._kernel(Cells.of(self.bag(query.words)), query.vectors)
        own = tf.clip_by_value(query.own, 0, self.size - 1)
        own_part = tf.where(own == query.own, self.own_parts[own], 0.0)
        scores = kernel @ self.weights.all - own_part[:, None] * self.weights[own]
        tags = scores.shape[1]

        def describe(candidates: Candidates) -> list[tf.Tensor]:
            found = tf.gather(scores, tf.minimum(candidates.tags, tags - 1), batch_dims=1)
            found = tf.where(candidates.tags < tags, found, 0.0)
            return [found, tf.asinh(found / 0.03)]

        best = tf.math.top_k(scores, min(PROPOSALS, tags)).indices
        return [Opinion([best, best], describe)]  # Its proposals count twice.

    def _kernel(self, terms: Cells, vectors: tf.Tensor) -> tf.Tensor:
        """[B, size]."""
        common = terms._replace(columns=self.places[terms.columns])
        kernel = common.dense(self.common.variable.shape[0]) @ self.common.all
        kernel += self.rare.times(terms).dense(self.size)
        if vectors.shape[1]:
            kernel += tf.exp(2 * (tf.matmul(vectors, self.vectors.all, transpose_b=True) - 1))
        return kernel + 0.1

    def _gram(self, matrix) -> np.ndarray:
        @tf.function(reduce_retracing=True, autograph=False)
        def rows(cells, vectors):
            return self._kernel(cells, vectors)

        gram = np.empty((self.size, self.size), np.float32)
        for start in track(range(0, self.size, 128), "Comparing texts"):
            some = slice(start, start + 128)
            part = matrix[some].tocoo()
            cells = Cells(
                *map(
                    tf.constant,
                    (
                        part.shape[0],
                        part.row.astype(np.int32),
                        part.col.astype(np.int32),
                        part.data,
                    ),
                )
            )
            gram[some] = rows(cells, self.vectors.all[some])
        return gram


def _solve(gram: np.ndarray, targets: np.ndarray) -> Arrays:
    """Without text i, its scores would be lower by `own_parts[i] * weights[i]`."""
    gram[np.diag_indices_from(gram)] += PENALTY
    # Transposed, it is in the order that LAPACK works on in place.
    factor = linalg.cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
    weights = linalg.cho_solve((factor, True), targets, check_finite=False)
    inverse, _ = linalg.lapack.strtri(factor, lower=True, overwrite_c=True)
    return {"weights": weights, "own_parts": 1 / np.einsum("ij,ij->j", inverse, inverse) - PENALTY}
