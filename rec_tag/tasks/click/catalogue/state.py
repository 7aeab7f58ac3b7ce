"""The variables that the signatures read and a refresh writes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy

from rec_tag import ops
from rec_tag.lazy import tf

type State = Mapping[str, tf.Variable]
type NamedArrays = Mapping[str, Any]  # NumPy arrays, and SciPy's sparse ones.
_CSR_PARTS = ("starts", "columns", "values")
_ROWS_PER_PRODUCT = 512
MAX_FLOAT32_ITEMS = 10_000  # A larger catalogue keeps its vectors in float16.


def vector_type(items: int) -> type:
    return np.float32 if items <= MAX_FLOAT32_ITEMS else np.float16


def as_variables(arrays: NamedArrays) -> State:
    """A refresh may change their shapes, but for the length of an item's vector."""

    def shape(name: str, values: np.ndarray) -> list[int | None]:
        return [None, values.shape[1]] if name == "vectors" else [None] * values.ndim

    return {
        name: tf.Variable(values, trainable=False, shape=shape(name, values), name=name)
        for name, values in _dense_parts(arrays).items()
    }


def read[Array: (np.ndarray, scipy.sparse.csr_array)](
    state: State, name: str, empty: Array
) -> Array:
    """A `view` of the array that is like `empty`, or else `empty` if the model has none."""
    if not scipy.sparse.issparse(empty):
        return view(state[name]) if name in state else empty
    if f"{name}_starts" not in state:
        return empty
    starts, columns, values = (view(state[f"{name}_{part}"]) for part in _CSR_PARTS)
    starts = starts[1:].astype(columns.dtype)  # Or SciPy would copy the columns to int64.
    return scipy.sparse.csr_array((values, columns, starts), empty.shape)


def write(state: State, arrays: NamedArrays) -> None:
    """Most of the state seldom changes, and an array that is still a `view` is not copied."""
    for name, values in _dense_parts(arrays).items():
        if (variable := state.get(name)) is None:
            continue
        if variable.dtype == tf.string or not np.may_share_memory(view(variable), values):
            variable.assign(values)


def has_counts(state: State) -> bool:
    """A model of format 1 knows its items' vectors and availability, and nothing of events."""
    return "decayed" in state


def counted_until(state: State) -> float:
    return float(state["counted_until"].numpy()) if has_counts(state) else -np.inf


@contextmanager
def restored(state: State) -> Iterator[None]:
    """Undo what the block writes."""
    before = {name: variable.value() for name, variable in state.items()}
    try:
        yield
    finally:
        for name, values in before.items():
            state[name].assign(values)


def matrix_in_graph(state: State, name: str) -> ops.CsrMatrix:
    return ops.CsrMatrix.from_variables(*(state[f"{name}_{part}"] for part in _CSR_PARTS))


def gather(state: State, name: str, rows: tf.Tensor, axis: int = 0) -> tf.Tensor:
    """In the graph. PAD reads row 0."""
    # After one gather from the variable itself, TensorFlow would copy it on every later read.
    return tf.gather(tf.convert_to_tensor(state[name]), tf.maximum(rows, 0), axis=axis)


def vectors(state: State, rows: tf.Tensor, dimensions: int | None = None) -> tf.Tensor:
    """In the graph: the vectors of these rows, or their first `dimensions`, as float32."""
    return tf.cast(gather(state, "vectors", rows)[..., :dimensions], tf.float32)


def products(state: State, queries: tf.Tensor) -> tf.Tensor:
    """In the graph: [B, N], the products of `queries` [B, D] with every item's vector."""
    stored = tf.convert_to_tensor(state["vectors"])
    if stored.dtype == tf.float32:
        return tf.matmul(queries, stored, transpose_b=True)

    def part(start: tf.Tensor) -> tf.Tensor:
        rows = start + tf.range(_ROWS_PER_PRODUCT)
        some = vectors(state, tf.minimum(rows, tf.shape(stored)[0] - 1))
        return tf.matmul(some, queries, transpose_b=True)

    starts = tf.range(0, tf.shape(stored)[0], _ROWS_PER_PRODUCT)
    parts = tf.map_fn(part, starts, fn_output_signature=tf.float32)  # [parts, rows, B]
    return tf.transpose(tf.reshape(parts, [-1, tf.shape(queries)[0]])[: tf.shape(stored)[0]])


def find(state: State, ids: tf.Tensor) -> tf.Tensor:
    """In the graph: the rows of `ids`, or PAD."""
    return ops.find_hashes(state["keys"], ops.hash_terms(ids))


def view(variable: tf.Variable) -> np.ndarray:
    """A variable's numbers, in its own memory and read-only. Strings are copied."""
    return (
        variable.numpy()
        if variable.dtype == tf.string
        else np.asarray(memoryview(variable.value()))
    )


def _dense_parts(arrays: NamedArrays) -> dict[str, np.ndarray]:
    """A sparse matrix is stored as three arrays."""
    parts = {}
    for name, array in arrays.items():
        if scipy.sparse.issparse(array):
            parts[f"{name}_starts"] = np.append(0, array.indptr).astype(np.int64)
            parts[f"{name}_columns"] = array.indices.astype(np.int32, copy=False)
            parts[f"{name}_values"] = array.data.astype(np.float32, copy=False)
        else:
            parts[name] = array
    return parts
