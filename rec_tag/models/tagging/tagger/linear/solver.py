"""Two logistic regressions over (text, tag) cells, whose weights add up to one linear map.

The first predicts a pair's weight from its out-of-fold statistics, so a rare tag gains from
what all the others teach. The second corrects each pair's weight, on the tags that the first
ranks highest for each text.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from rec_tag.contracts import Arrays
from rec_tag.models.tagging.tagger.linear.pairs import Pairs, values_at
from rec_tag.ops.logistic import fit_logits, logistic_loss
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


class HeldOut(NamedTuple):
    """A fold's texts, and what the other folds say of the pairs."""

    matrix: sparse.csr_array  # [n, terms]
    labels: sparse.csr_array  # [n, tags]
    pairs: Pairs


def solve(pairs: Pairs, folds: Sequence[HeldOut], rng: np.random.Generator) -> Arrays:
    """`weights` [penalties, pairs] and `bias` [tags]."""
    shared = _fit_shared(pairs, _sampled(folds, SAMPLED_TERMS, SAMPLED_TEXTS), rng)
    corrections = _fit_corrections(shared, _sampled(folds, MAX_TERMS))
    return {"weights": shared.weights(pairs) + corrections, "bias": shared.bias}


def _sampled(folds: Sequence[HeldOut], terms: int, texts: float = np.inf) -> list[HeldOut]:
    """The first texts of the first folds, up to about so many terms and texts in all."""
    sampled = []
    for matrix, labels, pairs in folds:
        size = int(min(np.searchsorted(matrix.indptr, terms), matrix.shape[0], texts))
        if size > 0:
            sampled.append(HeldOut(matrix[:size], labels[:size], pairs))
            terms, texts = terms - matrix.indptr[size], texts - size
    return sampled


@dataclass(frozen=True)
class _Shared:
    coefficients: np.ndarray  # [kinds of term, F]
    bias: np.ndarray  # [tags]

    def weights(self, pairs: Pairs) -> np.ndarray:
        """[pairs]."""
        parts = []
        for coefficients, kind in zip(self.coefficients, pairs.kinds, strict=True):
            for start in range(kind.start, kind.stop + 1, _PAIRS_AT_ONCE):
                features = pairs.features(slice(start, min(start + _PAIRS_AT_ONCE, kind.stop)))
                parts.append(np.einsum("f,fp->p", coefficients, features))
        return np.concatenate(parts)


def _fit_shared(pairs: Pairs, folds: list[HeldOut], rng: np.random.Generator) -> _Shared:
    logs = np.log1p(pairs.counts) / 4
    of_tags = np.column_stack([logs**0, logs, logs**2])

    def examples(given: tuple[HeldOut, np.random.Generator]) -> tuple[np.ndarray, ...]:
        fold, rng = given
        cells = _sampled_cells(fold, rng)
        design = fold.pairs.in_cells(fold.matrix, cells)
        sums = [design[:, kind] @ fold.pairs.features(kind).T for kind in pairs.kinds]
        features = np.hstack([*sums, of_tags[cells.indices]])
        return features, is_true(cells, fold.labels), cells.data

    parts = in_threads(
        examples, [*zip(folds, rng.spawn(len(folds)), strict=True)], "Adding statistics up"
    )
    fitted = _whitened_fit(*map(np.concatenate, zip(*parts, strict=True)))
    return _Shared(fitted[:-3].reshape(len(pairs.kinds), -1), of_tags @ fitted[-3:])


def _sampled_cells(fold: HeldOut, rng: np.random.Generator) -> sparse.csr_array:
    """[n, tags]: one over the chance that each had of being drawn.

    Every tag that a text reaches has a chance: a fit on the best alone would misjudge the rest.
    """
    matrix, labels, pairs = fold
    rough = pairs.together / (pairs.frequency[pairs.terms] + 1) + pairs.name_share / 2
    cells = (matrix @ pairs.matrix(rough)).sorted_indices()
    chances = cells.data * (SAMPLED_TAGS * cells.shape[0] / max(cells.sum(), 1)) + MIN_CHANCE
    chances = np.minimum(chances + is_true(cells, labels), 1)
    cells.data = (rng.random(cells.nnz) < chances) / chances
    cells.eliminate_zeros()
    return cells


def _whitened_fit(features: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The features are nearly collinear, which would slow L-BFGS down."""
    exact = features.astype(np.float64)
    scatter = exact.T @ exact / 20 + SHARED_ALPHA * np.eye(features.shape[1])
    whitening = linalg.inv(linalg.cholesky(scatter)).astype(np.float32)
    loss = logistic_loss(truth, weights)
    return fit_logits(
        features, loss, penalty=SHARED_ALPHA, preconditioner=whitening, steps=SHARED_STEPS
    ).astype(np.float32)


def _fit_corrections(shared: _Shared, folds: list[HeldOut]) -> np.ndarray:
    def examples(fold: HeldOut) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
        matrix, labels, pairs = fold
        weights = shared.weights(pairs)
        cells = best_of_product(matrix, pairs.matrix(np.maximum(weights, 1e-4)), SHORTLIST) + labels
        design = pairs.in_cells(matrix, cells)
        return design, is_true(cells, labels), design @ weights + shared.bias[cells.indices]

    designs, truths, logits = zip(
        *in_threads(examples, folds, "Pairing terms and tags"), strict=True
    )
    design, offsets = sparse.vstack(designs, "csr"), np.concatenate(logits)
    del designs
    loss = logistic_loss(np.concatenate(truths))
    curvatures = np.bincount(design.indices, design.data**2, design.shape[1])
    used = np.flatnonzero(curvatures)
    penalties = PENALTIES if len(used) <= MAX_SEARCHED_PAIRS else PENALTIES[:1]
    corrections = np.zeros((len(penalties), design.shape[1]), np.float32)
    design = design[:, used]
    for row, (alpha, steps) in zip(corrections, penalties, strict=True):
        scales = sparse.diags_array((curvatures[used] / 10 + alpha) ** -0.5, dtype=np.float32)
        row[used] = fit_logits(
            design, loss, penalty=alpha, offsets=offsets, preconditioner=scales, steps=steps
        )
    return corrections


def is_true(cells: sparse.csr_array, labels: sparse.csr_array) -> np.ndarray:
    """Whether each entry of `cells` is a tag of its text."""
    return values_at(labels, *cells.tocoo().coords) > 0
