"""Ridge regression from a text's terms and vector to its tags: the strongest retriever."""

from functools import cached_property

import numpy as np
import tensorflow as tf
from scipy import sparse
from threadpoolctl import threadpool_limits

from rec_tag.contracts import Arrays, Context
from rec_tag.models.parts.kernel import KernelFeatures, KernelLayer
from rec_tag.models.parts.ridge import solve_penalised
from rec_tag.models.tagging.tagger.index import TrainingIndex
from rec_tag.models.tagging.tagger.retrievers.base import (
    PROPOSALS,
    CandidateTags,
    Proposals,
    Query,
    Retriever,
    RetrieverOutput,
    Search,
)
from rec_tag.models.tagging.tagger.tagged_rows import TaggedRows
from rec_tag.ops.frozen import round_to_half
from rec_tag.ops.linear import SparseLinear
from rec_tag.text.batches import in_threads

# It learns from at most so many texts, which makes a kernel of 1 GB, and so many tags.
MAX_TEXTS, MAX_TAGS = 16_000, 2_000
ALPHA = 0.5  # The L2 penalty.
DIRECTIONS = 1024  # Of the kernel on an encoder's vectors.
VECTOR_SCALE = 0.5  # Of that kernel's features, beside terms of length 1.
_TERMS_AT_ONCE = 4096


class Ridge(Retriever):
    """It is solved in the dual, but only primal weights are kept, and those only for `pairs`."""

    def __init__(self, context: Context, index: TrainingIndex) -> None:
        super().__init__(context, index)
        vectors = index.vectors[:MAX_TEXTS]
        self.kernel, self.features = None, vectors
        if vectors.shape[1]:
            self.kernel = KernelFeatures.fit(vectors, context.rng("kernel"), DIRECTIONS)
            self.features = self.kernel.matrix(vectors) * VECTOR_SCALE

    @classmethod
    def applies(cls, train: TaggedRows) -> bool:
        """A sample of a larger corpus is worth the time only if it shows most tags many times."""
        counts = np.sort(train.counts)[::-1][:MAX_TAGS]
        well_shown = counts[counts * MAX_TEXTS / len(train) >= 20]
        return len(train) <= MAX_TEXTS or well_shown.sum() >= 0.7 * train.counts.sum()

    @cached_property
    def gram(self) -> np.ndarray:
        return _gram(self.index.terms[:MAX_TEXTS], self.features)

    def fit(self, context: Context, train: TaggedRows) -> Search:
        pairs = train.pairs[:, :MAX_TAGS]
        fitted = context.checkpointed("ridge", lambda: self._solve(train, pairs))
        pairs.data = fitted["of_pairs"]
        weights = fitted["of_vectors"] * VECTOR_SCALE
        of_vectors = KernelLayer(self.kernel, weights) if self.kernel else None
        return _Search(SparseLinear(pairs, fitted["bias"]), of_vectors)

    def _solve(self, train: TaggedRows, pairs: sparse.csr_array) -> Arrays:
        rows = train.rows[train.rows < MAX_TEXTS]
        terms, features = self.index.terms[rows], self.features[rows]
        targets = train.padded_labels[: len(rows), :MAX_TAGS].toarray()
        dual = solve_penalised(self.gram[np.ix_(rows, rows)], targets - targets.mean(0), ALPHA)
        of_pairs = round_to_half(_product_at(terms.T.tocsr(), dual, pairs))
        of_vectors = features.T @ dual * train.has_vector[:MAX_TAGS]
        of_terms = sparse.csr_array((of_pairs, pairs.indices, pairs.indptr), pairs.shape)
        bias = targets.mean(0) - terms.mean(0) @ of_terms - features.mean(0) @ of_vectors
        return {"of_pairs": of_pairs, "of_vectors": of_vectors, "bias": bias}


class _Search:
    def __init__(self, of_terms: SparseLinear, of_vectors: KernelLayer | None) -> None:
        self.of_terms, self.of_vectors = of_terms, of_vectors

    def __call__(self, query: Query) -> list[RetrieverOutput]:
        scores = self.of_terms(query.terms.to_sparse_tensor(self.of_terms.inputs))
        if self.of_vectors:
            scores += self.of_vectors(query.vectors)
        tags = scores.shape[1]

        def features(candidates: CandidateTags) -> list[tf.Tensor]:
            found = tf.gather(scores, tf.minimum(candidates.tags, tags - 1), batch_dims=1)
            found = tf.where(candidates.tags < tags, found, 0.0)
            return [found, tf.asinh(found / 0.03)]

        best = tf.math.top_k(scores, min(PROPOSALS, tags))
        proposals = Proposals(best.indices, best.values, weight=2.0)
        return [RetrieverOutput(proposals, features, strong=2)]


def _product_at(left: sparse.csr_array, right: np.ndarray, cells: sparse.csr_array) -> np.ndarray:
    """The values of `left @ right` at the entries of `cells`, in their order."""
    used, right = np.flatnonzero(np.diff(cells.indptr)), np.ascontiguousarray(right)
    parts = np.split(used, range(_TERMS_AT_ONCE, len(used), _TERMS_AT_ONCE))

    def values(rows: np.ndarray) -> np.ndarray:
        return (left[rows] @ right)[cells[rows].tocoo().coords]

    return np.concatenate(in_threads(values, parts, "Weighing terms"))


def _gram(terms: sparse.csr_array, features: np.ndarray) -> np.ndarray:
    """[N, N]. It is symmetric, and only the upper triangle is filled."""
    by_term = terms.T.tocsr()
    order = np.argsort(-np.diff(by_term.indptr), kind="stable")
    common, rare = np.vstack([by_term[order[:768]].toarray(), features.T]), by_term[order[768:]]
    gram, by_text = np.zeros((terms.shape[0],) * 2, np.float32), rare.T.tocsr()

    def fill(start: int) -> None:
        some = slice(start, start + 512)
        gram[some, start:] = common[:, some].T @ common[:, start:]
        gram[some, start:] += (by_text[some] @ rare[:, start:]).toarray()

    with threadpool_limits(1):  # The library's own threads would only wait for ours.
        in_threads(fill, range(0, len(gram), 512), "Comparing texts")
    return gram
