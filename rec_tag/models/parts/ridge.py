"""Ridge regression on dense features, to targets that may be sparse."""

from __future__ import annotations

import numpy as np
import scipy

from rec_tag.models.parts.linear_map import LinearMap, Matrix


def fit_ridge(
    features: np.ndarray, targets: Matrix, alpha: float, row_weights: np.ndarray | None = None
) -> LinearMap:
    """As scikit-learn's `Ridge`, from float32 `features` [N, F] to `targets` [N, outputs]."""
    counted = np.ones(len(features), np.float32) if row_weights is None else row_weights
    mean, target_mean = (counted @ each / counted.sum() for each in (features, targets))
    roots = np.sqrt(counted, dtype=np.float32)[:, None]
    scaled = features - mean
    scaled *= roots
    targets = scipy.sparse.csr_array(targets * roots, dtype=np.float32)
    if len(scaled) < len(mean):  # The dual problem is the smaller one.
        centred = targets.toarray() - roots * target_mean.astype(np.float32)
        weights = scaled.T @ solve_penalised(scaled @ scaled.T, centred, alpha)
    else:
        weights = solve_penalised(scaled.T @ scaled, (targets.T @ scaled).T, alpha)
    return LinearMap(weights, target_mean - mean @ weights)


def solve_penalised(gram: np.ndarray, targets: np.ndarray, alpha: float) -> np.ndarray:
    """(`gram` + `alpha` I)⁻¹ `targets`. It reads `gram`'s upper triangle, and overwrites it."""
    gram[np.diag_indices_from(gram)] += alpha
    # Transposed, it is in the order that LAPACK works on in place.
    factor = scipy.linalg.cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
    return scipy.linalg.cho_solve((factor, True), targets, check_finite=False)


def leave_one_out_errors(gram: np.ndarray, targets: np.ndarray, alpha: float) -> np.ndarray:
    """[N, outputs]: each row's error under the kernel ridge regression of all the other rows."""
    inverse = solve_penalised(gram, np.eye(len(gram), dtype=gram.dtype), alpha)
    return inverse @ targets / inverse.diagonal()[:, None]
