"""Two logistic regressions over (text, tag) cells, whose weights add up to one linear map.

The first predicts a pair's weight from its leave-one-out statistics, so a rare tag gains from
what all the others teach. The second corrects each pair's weight, on the tags that the first
ranks highest for each text.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize, sparse, special

from rec_tag.contracts import Arrays
from rec_tag.models.tagging.tagger.linear.pairs import Pairs
from rec_tag.ops.sparse import best_of_product
from rec_tag.text.batches import in_threads

SAMPLED_TEXTS, SAMPLED_TERMS = 8000, 600_000  # The first regression's limits.
SAMPLED_TAGS = 40  # Of a text, on average, in proportion to their scores.
MIN_CHANCE = 0.02
SHORTLIST = 24
MAX_TERMS = 12_000_000  # Bounds the memory of the second regression.
SHARED_ALPHA, SHARED_STEPS = 0.3, 40
# The second regression's alpha and steps. Noisy tags want the first, and clean ones the second.
PENALTIES = ((3.0, 8), (0.2, 24))
MAX_SEARCHED_PAIRS = 500_000
_PAIRS_AT_ONCE = 2**15


def solve(
    pairs: Pairs, matrix: sparse.csr_array, labels: sparse.csr_array, rng: np.random.Generator
) -> Arrays:
    """`weights` [penalties, pairs] and `bias` [tags]."""
    rows = rng.permutation(matrix.shape[0])
    terms = np.cumsum(np.diff(matrix.indptr)[rows])
    few, many = (rows[: np.searchsorted(terms, most) + 1] for most in (SAMPLED_TERMS, MAX_TERMS))
    shared = _fit_shared(pairs, matrix[few[:SAMPLED_TEXTS]], labels[few[:SAMPLED_TEXTS]], rng)
    corrections = _fit_corrections(shared, matrix[many], labels[many])
    return {"weights": shared.weights(None) + corrections, "bias": shared.bias}


@dataclass(frozen=True)
class _Shared:
    pairs: Pairs
    coefficients: np.ndarray  # [kinds of term, F]
    bias: np.ndarray  # [tags]

    def weights(self, had_tag: bool | None) -> np.ndarray:
        """[pairs], as in `Pairs.features`."""
        parts = [
            (coefficients, slice(start, min(start + _PAIRS_AT_ONCE, kind.stop)))
            for coefficients, kind in zip(self.coefficients, self.pairs.kinds, strict=True)
            for start in range(kind.start, kind.stop + 1, _PAIRS_AT_ONCE)
        ]

        def weigh(part: tuple[np.ndarray, slice]) -> np.ndarray:
            return np.einsum("f,fp->p", part[0], self.pairs.features(part[1], had_tag))

        return np.concatenate(in_threads(weigh, parts, "Weighing terms"))


def _fit_shared(
    pairs: Pairs, matrix: sparse.csr_array, labels: sparse.csr_array, rng: np.random.Generator
) -> _Shared:
    # Every tag that a text reaches has a chance: a fit on the best alone would misjudge the rest.
    rough = pairs.together / (pairs.frequency + 1) + pairs.name_share / 2
    cells = (matrix @ pairs.matrix(rough)).sorted_indices()
    chances = cells.data * (SAMPLED_TAGS * cells.shape[0] / max(cells.sum(), 1)) + MIN_CHANCE
    chances = np.minimum(chances + is_true(cells, labels), 1)
    cells.data = (rng.random(cells.nnz) < chances) / chances
    cells.eliminate_zeros()

    design, truth = pairs.in_cells(matrix, cells), is_true(cells, labels)

    def summed(kind: slice) -> np.ndarray:
        part = design[:, kind]
        used = np.flatnonzero(np.bincount(part.indices))
        part, used = part[:, used], used + kind.start
        sums = part @ pairs.features(used, had_tag=False).T
        sums[truth] = part[truth] @ pairs.features(used, had_tag=True).T
        return sums

    features = np.hstack(in_threads(summed, pairs.kinds, "Adding statistics up"))
    # A tag that only its own row leads to would always be right.
    kept, logs = features.any(1), np.log1p(pairs.counts) / 4
    of_tags = np.column_stack([logs**0, logs, logs**2])
    features = np.hstack([features, of_tags[cells.indices]])[kept]
    fitted = _whitened_fit(features, truth[kept], cells.data[kept])
    return _Shared(pairs, fitted[:-3].reshape(len(pairs.kinds), -1), of_tags @ fitted[-3:])


def _whitened_fit(features: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The features are nearly collinear, which would slow L-BFGS down."""
    penalty = SHARED_ALPHA * np.eye(features.shape[1])
    exact = features.astype(np.float64)
    scatter = exact.T @ exact / 20 + penalty
    whitening = linalg.inv(linalg.cholesky(scatter)).astype(np.float32)
    return logistic(features, truth, whitening, SHARED_ALPHA, SHARED_STEPS, weights=weights)


def _fit_corrections(
    shared: _Shared, matrix: sparse.csr_array, labels: sparse.csr_array
) -> np.ndarray:
    pairs, as_wrong, as_right = shared.pairs, shared.weights(False), shared.weights(True)
    cells = best_of_product(matrix, pairs.matrix(np.maximum(as_wrong, 1e-4)), SHORTLIST) + labels
    design, truth = pairs.in_cells(matrix, cells), is_true(cells, labels)
    offsets = np.where(truth, design @ as_right, design @ as_wrong) + shared.bias[cells.indices]
    curvatures = np.bincount(design.indices, design.data**2, len(pairs))
    used = np.flatnonzero(curvatures)
    penalties = PENALTIES if len(used) <= MAX_SEARCHED_PAIRS else PENALTIES[:1]
    design, corrections = design[:, used], np.zeros((len(penalties), len(pairs)), np.float32)
    for row, (alpha, steps) in zip(corrections, penalties, strict=True):
        scales = sparse.diags_array((curvatures[used] / 10 + alpha) ** -0.5, dtype=np.float32)
        row[used] = logistic(design, truth, scales, alpha, steps, offsets)
    return corrections


def logistic(
    features: np.ndarray | sparse.csr_array,
    truth: np.ndarray,
    preconditioner: np.ndarray | sparse.sparray,
    alpha: float,
    steps: int,
    offsets: np.ndarray | float = 0.0,
    weights: np.ndarray | float = 1.0,
) -> np.ndarray:
    """L2-penalised logistic regression. scikit-learn's takes no offsets."""
    if not features.shape[1]:
        return np.zeros(0)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = preconditioner @ point.astype(np.float32)
        logits = features @ fitted + offsets
        likelihood = weights * special.log_expit(np.where(truth, logits, -logits))
        gradient = features.T @ (weights * (special.expit(logits) - truth)) + alpha * fitted
        penalty = alpha / 2 * np.sum(fitted**2, dtype=float)
        return penalty - likelihood.sum(dtype=float), preconditioner.T @ gradient

    start, options = np.zeros(features.shape[1]), {"maxiter": steps, "maxcor": steps // 2}
    best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    return preconditioner @ best.astype(np.float32)


def is_true(cells: sparse.csr_array, labels: sparse.csr_array) -> np.ndarray:
    """Whether each entry of `cells` is a tag of its text."""
    return labels[cells.tocoo().coords] > 0 if cells.nnz else np.zeros(0, bool)
