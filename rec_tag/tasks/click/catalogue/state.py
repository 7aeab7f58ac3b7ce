"""A Catalogue in the variables that the signatures read. Their names are part of the format."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields

import numpy as np
import scipy

from rec_tag import ops
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue.counts import Counts
from rec_tag.tasks.click.catalogue.items import Catalogue, Items
from rec_tag.tasks.click.catalogue.ledger import Ledger
from rec_tag.tasks.click.catalogue.titles import WORD_BUCKETS

type State = Mapping[str, tf.Variable]
_CSR_PARTS = ("starts", "columns", "values")
_ITEMS_LAST = "decayed"  # The one array whose first axis is not the one that grows.
_IN_ALL_FORMATS = ("ids", "keys", "contents", "vectors", "learned", "revised", "added", "unlisted")
_SINCE_FORMAT_2 = ("title_keys", "categories", "published", "first_seen")
_ROWS_PER_PRODUCT = 512
MAX_FLOAT32_ITEMS = 10_000  # A larger catalogue keeps its vectors in float16.


def vector_type(items: int) -> type:
    return np.float32 if items <= MAX_FLOAT32_ITEMS else np.float16


def new_state(catalogue: Catalogue) -> State:
    return as_variables(_arrays(catalogue))


def as_variables(arrays: Mapping[str, np.ndarray]) -> State:
    def shape(name: str, values: np.ndarray) -> list[int | None]:
        if name == _ITEMS_LAST:
            return [*values.shape[:-1], None]
        return [None, *values.shape[1:]] if values.ndim else []

    return {
        name: tf.Variable(values, trainable=False, shape=shape(name, values), name=name)
        for name, values in arrays.items()
    }


def has_counts(state: State) -> bool:
    """A model of format 1 knows its items' vectors and availability, and nothing of events."""
    return "decayed" in state


def read_items(state: State) -> Items:
    """The arrays share the variables' memory, and can't be written to."""
    size = state["keys"].value().shape[0]
    if has_counts(state):
        newer = {name: view(state[name]) for name in _SINCE_FORMAT_2}
    else:
        unknown = np.zeros(size, np.int64)
        times = {"published": np.full(size, np.nan), "first_seen": view(state["opens"])}
        newer = {"title_keys": unknown, "categories": unknown, **times}
    columns = {name: view(state[name]) for name in _IN_ALL_FORMATS}
    return Items(**columns, **newer, valid_until=view(state["closes"]))


def read_catalogue(state: State) -> Catalogue:
    titles = _matrix(state, "title_words", WORD_BUCKETS), _matrix(state, "nearest_titles")
    return Catalogue(read_items(state), *titles, read_counts(state), read_ledger(state))


def read_ledger(state: State) -> Ledger:
    return Ledger(*(view(state[f"ledger_{field.name}"])[()] for field in fields(Ledger)))


def read_counts(state: State) -> Counts:
    if not has_counts(state):
        return Counts.empty(len(view(state["keys"])))
    pairs = _matrix(state, "covisits"), _matrix(state, "successors")
    return Counts(counted_until(state), view(state["decayed"]), *pairs)


def counted_until(state: State) -> float:
    return float(state["counted_until"].numpy()) if has_counts(state) else -np.inf


def write_catalogue(state: State, catalogue: Catalogue) -> None:
    _write(state, _arrays(catalogue))


def write_counts(state: State, counts: Counts) -> None:
    _write(state, _count_arrays(counts))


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


def _arrays(catalogue: Catalogue) -> dict[str, np.ndarray]:
    items = catalogue.items
    _, first, which = np.unique(items.title_keys, return_index=True, return_inverse=True)
    return {
        **{name: getattr(items, name) for name in (*_IN_ALL_FORMATS, *_SINCE_FORMAT_2)},
        "opens": items.valid_from,
        "closes": items.valid_until,
        "sorted_opens": np.sort(items.valid_from),
        "titles": first[which].astype(np.int32),  # The first row with the same title.
        **_csr_arrays("title_words", catalogue.title_words),
        **_csr_arrays("nearest_titles", catalogue.nearest_titles),
        **_count_arrays(catalogue.counts),
        **ledger_arrays(catalogue.ledger),
    }


def ledger_arrays(ledger: Ledger) -> dict[str, np.ndarray]:
    return {f"ledger_{name}": np.asarray(values) for name, values in vars(ledger).items()}


def _count_arrays(counts: Counts) -> dict[str, np.ndarray]:
    return {
        "counted_until": np.array(counts.until),
        "decayed": counts.decayed,
        **_csr_arrays("covisits", counts.covisits),
        **_csr_arrays("successors", counts.successors),
    }


def _matrix(state: State, name: str, width: int | None = None) -> scipy.sparse.csr_array:
    size = len(view(state["keys"]))
    if name + "_starts" not in state:
        return scipy.sparse.csr_array((size, width or size), dtype=np.float32)
    starts, columns, values = (view(state[f"{name}_{part}"]) for part in _CSR_PARTS)
    starts = starts[1:].astype(columns.dtype)  # Or SciPy would copy the columns to int64.
    return scipy.sparse.csr_array((values, columns, starts), (size, width or size))


def _csr_arrays(name: str, matrix: scipy.sparse.csr_array) -> dict[str, np.ndarray]:
    return {
        f"{name}_starts": np.append(0, matrix.indptr).astype(np.int64),
        f"{name}_columns": matrix.indices.astype(np.int32, copy=False),
        f"{name}_values": matrix.data.astype(np.float32, copy=False),
    }


def view(variable: tf.Variable) -> np.ndarray:
    """A variable's numbers, in its own memory and read-only. Strings are copied."""
    return (
        variable.numpy()
        if variable.dtype == tf.string
        else np.asarray(memoryview(variable.value()))
    )


def _write(state: State, arrays: Mapping[str, np.ndarray]) -> None:
    """Most of the state seldom changes, and an array that is still a `view` is not copied."""
    for name in arrays.keys() & state.keys():
        if state[name].dtype == tf.string or not np.may_share_memory(
            view(state[name]), arrays[name]
        ):
            state[name].assign(arrays[name])
