"""A fitted linear map from features to the scores of labels, as arrays and in the graph."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy

from rec_tag import ops
from rec_tag.contracts import Arrays
from rec_tag.lazy import tf

type Matrix = np.ndarray | scipy.sparse.csr_array

ABSENT_LOGIT = -1e4  # Of a class with no training row.


@dataclass(frozen=True)
class LinearMap:
    """Scores are `features @ (weights + base) + bias`."""

    weights: Matrix  # [F, C], sparse if there are many classes.
    bias: np.ndarray  # [C]
    base: np.ndarray | float = 0.0  # [C]: a weight that all features share, to keep them sparse.

    def scores(self, features: Matrix) -> np.ndarray:
        """[N, F] to [N, C] float32."""
        scores = features @ self.weights
        scores = scores if isinstance(scores, np.ndarray) else scores.toarray()
        return (scores + features.sum(1)[:, None] * self.base + self.bias).astype(np.float32)

    def __add__(self, other: LinearMap) -> LinearMap:
        weights = self.weights + other.weights
        return LinearMap(weights, self.bias + other.bias, self.base + other.base)

    def __mul__(self, factor: float) -> LinearMap:
        return LinearMap(self.weights * factor, self.bias * factor, self.base * factor)

    def rounded(self) -> LinearMap:
        """With weights that are saved in half the space, if they are dense."""
        is_dense = isinstance(self.weights, np.ndarray)
        return replace(self, weights=ops.round_to_half(self.weights)) if is_dense else self

    def to_arrays(self, name: str) -> Arrays:
        """For a checkpoint, under keys that start with `name`."""
        weights, arrays = self.weights, {"bias": self.bias, "base": np.asarray(self.base)}
        if isinstance(weights, np.ndarray):
            arrays["weights"] = weights
        else:
            arrays |= {
                "weights": weights.data,
                "columns": weights.indices,
                "starts": weights.indptr,
            }
        return {f"{name}.{key}": array for key, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, name: str) -> LinearMap:
        weights, bias = arrays[f"{name}.weights"], arrays[f"{name}.bias"]
        if (starts := arrays.get(f"{name}.starts")) is not None:
            parts = weights, arrays[f"{name}.columns"], starts
            weights = scipy.sparse.csr_array(parts, (len(starts) - 1, len(bias)))
        return cls(weights, bias, arrays[f"{name}.base"])


class LinearLayer:
    """A LinearMap in the graph, from sparse features [B, F] to scores [B, C]."""

    def __init__(self, fitted: LinearMap) -> None:
        self.linear = ops.SparseLinear(fitted.weights, fitted.bias)
        self.base = ops.FrozenArray(np.asarray(fitted.base)) if np.any(fitted.base) else None

    def __call__(self, features: tf.SparseTensor) -> tf.Tensor:
        if self.base is None:
            return self.linear(features)
        totals = ops.CooBatch.of(features).row_sums()
        return self.linear(features) + totals[:, None] * self.base.all
