"""Finding the texts that are nearly equal, in time about linear in their number.

A text is a set of shingles: its words and its pairs of adjacent words. Two texts are near-copies
if the weighted Jaccard similarity of their sets is high. A shingle weighs less the more texts have
it, so a greeting or a signature doesn't hide a copy, and a shared template doesn't make one.
MinHash (Broder 1997) proposes a bounded number of pairs for each text, and only those are compared.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from rec_tag import text
from rec_tag.lazy import tf

MIN_SIMILARITY = 0.6
MIN_CENTRE_SIMILARITY = 0.4  # Two clusters join only if their centres are so alike.
RARE_TEXTS = 30  # A shingle weighs 1 / (this + the number of texts that have it).
HASHES = 32
MAX_BUCKETS = 2**24  # Shingles are hashed into up to so many columns.
BATCH_PAIRS = 10_000


def near_copy_clusters(texts: np.ndarray) -> np.ndarray:
    """[N]: for each cleaned text, the row of its cluster's centre. Most texts are their own.

    The most similar pairs join first. Comparing the centres too stops a chain of small differences
    from joining texts that have little in common.
    """
    shingles = _Shingles.of(texts)
    pairs = _candidate_pairs(shingles.signatures())
    batches = np.array_split(pairs, len(pairs) // BATCH_PAIRS + 1)
    similarities = np.concatenate([shingles.similarities(*batch.T) for batch in batches])
    order = np.argsort(-similarities, kind="stable")[: np.sum(similarities >= MIN_SIMILARITY)]

    clusters = scipy.cluster.hierarchy.DisjointSet(np.unique(pairs[order]).tolist())
    for one, other in pairs[order].tolist():
        centres = clusters[one], clusters[other]
        if centres[0] != centres[1] and shingles.similarity(*centres) >= MIN_CENTRE_SIMILARITY:
            clusters.merge(one, other)
    centre_of = np.arange(len(texts))
    centre_of[list(clusters)] = [clusters[row] for row in clusters]
    return centre_of


@dataclass(frozen=True)
class _Shingles:
    shared: scipy.sparse.csr_array  # [N, S] mask of the shingles that several texts have.
    weights: np.ndarray  # [S]
    totals: np.ndarray  # [N]: the weight of all of a text's shingles, shared or not.

    @classmethod
    def of(cls, texts: np.ndarray) -> _Shingles:
        buckets = int(min(4 * text.text_lengths(texts).sum() + 1, MAX_BUCKETS))
        batches = text.map_texts(lambda batch: _hashed(batch, buckets), texts, "Finding copies")
        matrix = scipy.sparse.vstack([_as_sets(batch, buckets) for batch in batches], "csr")
        counts = np.bincount(matrix.indices, minlength=buckets)
        weights = 1 / (counts + RARE_TEXTS).astype(np.float32)
        columns = np.flatnonzero(counts > 1)
        return cls(matrix[:, columns], weights[columns], matrix @ weights)

    def signatures(self) -> np.ndarray:
        """[N, HASHES]. Two rows agree in about the share of places that is their similarity.

        Each shingle draws an exponential waiting time at the rate of its weight, and a text takes
        its earliest. A text that shares no shingle has zeros.
        """
        rng, starts = np.random.default_rng(0), self.shared.indptr
        rows = np.flatnonzero(np.diff(starts))
        earliest = np.zeros((len(self.totals), HASHES), np.float32)
        for place in range(HASHES):
            times = rng.standard_exponential(len(self.weights), np.float32) / self.weights
            earliest[rows, place] = np.minimum.reduceat(times[self.shared.indices], starts[rows])
        return earliest.view(np.uint32).astype(np.uint16)

    def similarities(self, ones: np.ndarray, others: np.ndarray) -> np.ndarray:
        both = self.shared[ones].multiply(self.shared[others]) @ self.weights
        return both / (self.totals[ones] + self.totals[others] - both)

    def similarity(self, one: int, other: int) -> float:
        """As `similarities`, without the fixed cost of indexing a sparse matrix."""
        starts, columns = self.shared.indptr, self.shared.indices
        ours, theirs = (columns[starts[row] : starts[row + 1]] for row in (one, other))
        both = self.weights[np.intersect1d(ours, theirs, assume_unique=True)].sum()
        return both / (self.totals[one] + self.totals[other] - both)


def _hashed(texts: tf.Tensor, buckets: int) -> tf.RaggedTensor:
    """[B, (shingles)] column numbers."""
    shingles = tf.strings.ngrams(text.split_words(texts), [1, 2])
    columns = tf.strings.to_hash_bucket_fast(shingles.values, buckets)
    return shingles.with_values(tf.cast(columns, tf.int32))


def _as_sets(columns: tf.RaggedTensor, buckets: int) -> scipy.sparse.csr_array:
    values, starts = np.array(columns.values), np.array(columns.row_splits, np.int32)
    parts = np.ones(len(values), bool), values, starts
    matrix = scipy.sparse.csr_array(parts, (len(starts) - 1, buckets))
    matrix.sum_duplicates()
    return matrix


def _candidate_pairs(signatures: np.ndarray) -> np.ndarray:
    """[P, 2] rows, at most HASHES / 2 pairs for each text.

    As in an LSH forest (Bawa et al. 2005), sorting by some of the hashes makes neighbours of the
    texts that agree on most of them, however many texts agree on the first.
    """
    rows, found = np.flatnonzero(signatures.any(1)), []
    for start in range(0, HASHES, 2):
        band = signatures.take(range(start, start + 4), axis=1, mode="wrap")[rows]
        order = rows[np.lexsort(band.T[::-1])]
        pairs = np.sort(np.column_stack([order[:-1], order[1:]]))
        agreement = (signatures[pairs[:, 0]] == signatures[pairs[:, 1]]).mean(1)
        found.append(pairs[agreement >= MIN_SIMILARITY / 2] @ [len(signatures), 1])
    return np.column_stack(np.divmod(np.unique(np.concatenate(found)), len(signatures)))
