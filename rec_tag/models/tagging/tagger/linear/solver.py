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
PAIR_ALPHA, PAIR_STEPS = 3.0, 8
_PAIRS_AT_ONCE = 2**15


def solve(
    pairs: Pairs, matrix: sparse.csr_array, labels: sparse.csr_array, rng: np.random.Generator
) -> Arrays:
    """`weights` [pairs] and `bias` [tags]."""
    rows = rng.permutation(matrix.shape[0])
    terms = np.cumsum(np.diff(matrix.indptr)[rows])
    few, many = (rows[: np.searchsorted(terms, most) + 1] for most in (SAMPLED_TERMS, MAX_TERMS))
    shared = _fit_shared(pairs, matrix[few[:SAMPLED_TEXTS]], labels[few[:SAMPLED_TEXTS]], rng)
    corrections = _fit_corrections(shared, matrix[many], labels[many])
    return {"weights": shared.weights(None) + corrections, "bias": shared.bias}


def calibrate(scores: sparse.csr_array, bias: np.ndarray, labels: sparse.csr_array) -> Arrays:
    """Platt scaling on new texts' best tags: the corrections make the model too sure.

    `scores` [N, tags] lack the `bias`. With few texts, `slope` stays near 1 and `shift` near 0.
    """
    logits = scores.data + bias[scores.indices]
    features = np.column_stack([logits, logits**0])
    change, shift = _logistic(features, _truth(scores, labels), np.eye(2), 10, SHARED_STEPS, logits)
    return {"slope": np.maximum(1 + change, 0.1), "shift": shift}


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
    chances = np.minimum(chances + _truth(cells, labels), 1)
    cells.data = (rng.random(cells.nnz) < chances) / chances
    cells.eliminate_zeros()

    design, truth = pairs.in_cells(matrix, cells), _truth(cells, labels)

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
    return _logistic(features, truth, whitening, SHARED_ALPHA, SHARED_STEPS, weights=weights)


def _fit_corrections(
    shared: _Shared, matrix: sparse.csr_array, labels: sparse.csr_array
) -> np.ndarray:
    pairs, as_wrong, as_right = shared.pairs, shared.weights(False), shared.weights(True)
    cells = best_of_product(matrix, pairs.matrix(np.maximum(as_wrong, 1e-4)), SHORTLIST) + labels
    design, truth = pairs.in_cells(matrix, cells), _truth(cells, labels)
    offsets = np.where(truth, design @ as_right, design @ as_wrong) + shared.bias[cells.indices]
    curvatures = np.bincount(design.indices, design.data**2, len(pairs))
    used = np.flatnonzero(curvatures)
    scales = sparse.diags_array((curvatures[used] / 10 + PAIR_ALPHA) ** -0.5, dtype=np.float32)
    corrections = np.zeros(len(pairs), np.float32)
    corrections[used] = _logistic(design[:, used], truth, scales, PAIR_ALPHA, PAIR_STEPS, offsets)
    return corrections


def _logistic(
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


def _truth(cells: sparse.csr_array, labels: sparse.csr_array) -> np.ndarray:
    """Whether each entry of `cells` is a tag of its text."""
    return labels[cells.tocoo().coords] > 0 if cells.nnz else np.zeros(0, bool)
