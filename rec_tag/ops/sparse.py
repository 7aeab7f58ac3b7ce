"""Sparse matrices in the graph, read at the cost of the entries that are used."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse
from sparse_dot_topn import sp_matmul_topn

from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.ragged import row_numbers

ENTRIES_AT_ONCE = 2**22


class CooBatch(NamedTuple):
    """Entries of a sparse matrix with a row per text of a batch. Rows ascend."""

    height: tf.Tensor
    rows: tf.Tensor  # [E] int32
    columns: tf.Tensor  # [E] int32
    values: tf.Tensor  # [E] float32, or [E, F] for several values a cell.

    @classmethod
    def of(cls, matrix: tf.SparseTensor) -> CooBatch:
        rows, columns = tf.unstack(tf.cast(matrix.indices, tf.int32), 2, axis=1)
        return cls(tf.cast(matrix.dense_shape[0], tf.int32), rows, columns, matrix.values)

    @classmethod
    def listed(cls, columns: tf.Tensor, values: tf.Tensor) -> CooBatch:
        """From `columns` [B, n], in which -1 pads, and their `values`."""
        places = tf.where(columns >= 0)
        values = tf.gather_nd(tf.broadcast_to(values, tf.shape(columns)), places)
        rows = tf.cast(places[:, 0], tf.int32)
        return cls(tf.shape(columns)[0], rows, tf.gather_nd(columns, places), values)

    def to_sparse_tensor(self, width: int | tf.Tensor) -> tf.SparseTensor:
        indices = tf.cast(tf.stack([self.rows, self.columns], axis=1), tf.int64)
        return tf.SparseTensor(indices, self.values, tf.cast([self.height, width], tf.int64))

    def valued(self, values: tf.Tensor) -> CooBatch:
        return self._replace(values=values)

    def where(self, kept: tf.Tensor) -> CooBatch:
        places = tf.where(kept)[:, 0]
        return CooBatch(self.height, *(tf.gather(part, places) for part in self[1:]))

    def merged(self) -> tuple[CooBatch, tf.Tensor]:
        """The sum of the entries in each cell, and for each entry its place among those sums."""
        keys, which = tf.unique(_keys(self.rows, self.columns))
        rows = tf.cast(tf.bitwise.right_shift(keys, 32), tf.int32)
        sums = tf.math.unsorted_segment_sum(self.values, which, tf.size(keys))
        return CooBatch(self.height, rows, tf.cast(keys, tf.int32), sums), which

    def sums(self, values: tf.Tensor, which: tf.Tensor) -> tf.Tensor:
        """After `merged`, the sum of other `values` of the entries in each cell."""
        return tf.math.unsorted_segment_sum(values, which, tf.size(self.rows))

    def maxima(self, values: tf.Tensor, which: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_max(values, which, tf.size(self.rows))

    def row_sums(self) -> tf.Tensor:
        return tf.math.unsorted_segment_sum(self.values, self.rows, self.height)

    def best(self, k: int) -> tuple[tf.Tensor, tf.Tensor]:
        """Each row's `k` highest cells: columns and values [B, k], padded with -1 and 0."""
        starts = tf.searchsorted(self.rows, tf.range(self.height + 1))
        lengths = starts[1:] - starts[:-1]
        shape = [self.height, tf.maximum(tf.reduce_max(lengths), k)]
        padded = tf.RaggedTensor.from_row_splits(self.values, starts, validate=False)
        values, places = tf.math.top_k(padded.to_tensor(0.0, shape=shape), k)
        found = values > 0
        columns = _take(self.columns, tf.where(found, starts[:-1, None] + places, 2**31 - 1))
        return tf.where(found, columns, -1), tf.where(found, values, 0.0)

    def at(self, rows: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
        """The values in those cells, or 0. No two entries may share a cell."""
        wanted = _keys(rows, columns)
        keys = tf.concat([_keys(self.rows, self.columns), tf.reshape(wanted, [-1])], 0)
        places = tf.reshape(tf.unique(keys).idx[tf.size(self.rows) :], tf.shape(wanted))
        return _take(self.values, tf.ensure_shape(places, wanted.shape))

    def per_row(self, columns: tf.Tensor) -> tf.Tensor:
        """`at` for `columns` [B, n]."""
        return self.at(tf.expand_dims(tf.range(self.height), 1), columns)

    def features(self, columns: tf.Tensor, values: list[tf.Tensor]) -> list[tf.Tensor]:
        """`per_row` for each of `values` [E], with one search for all."""
        return tf.unstack(self.valued(tf.stack(values, 1)).per_row(columns), len(values), axis=2)

    def dense(self, width: int | tf.Tensor) -> tf.Tensor:
        """[B, width], without the columns beyond it."""
        places = tf.where(self.columns < width, self.rows * width + self.columns, -1)
        sums = tf.math.unsorted_segment_sum(self.values, places, self.height * width)
        return tf.reshape(sums, [self.height, width])


class CsrMatrix:
    """A CSR matrix. From terms to texts or tags, that is an inverted index."""

    def __init__(self, matrix: sparse.sparray) -> None:
        matrix = sparse.csr_array(matrix)
        self.width: int = matrix.shape[1]
        self.starts = FrozenArray(np.append(0, matrix.indptr), np.int64)
        self.columns = FrozenArray(matrix.indices, np.int16 if self.width <= 2**15 else np.int32)
        self.values = FrozenArray(matrix.data)

    @classmethod
    def from_variables(
        cls, starts: tf.Variable, columns: tf.Variable, values: tf.Variable
    ) -> CsrMatrix:
        """A matrix that may be replaced later, so it has no `width`.

        `starts` is int64 and has a 0 before SciPy's `indptr`. `columns` are int32.
        """
        matrix = cls.__new__(cls)
        arrays = map(FrozenArray.of_variable, (starts, columns, values))
        matrix.starts, matrix.columns, matrix.values = arrays
        return matrix

    def __getitem__(self, rows: tf.Tensor) -> CooBatch:
        """Those rows [M]. Row -1 is empty."""
        entries = tf.ragged.range(self.starts[rows + 1], self.starts[rows + 2])
        which, places = row_numbers(entries, tf.int32), entries.values
        columns = tf.cast(self.columns[places], tf.int32)
        return CooBatch(tf.size(rows), which, columns, self.values[places])

    def follow(self, cells: CooBatch) -> tuple[CooBatch, tf.Tensor]:
        """For each of `cells`, the row that its column names; and which cell led to each entry."""
        found = self[cells.columns]
        rows = tf.gather(cells.rows, found.rows)
        return CooBatch(cells.height, rows, found.columns, found.values), found.rows

    def times(self, cells: CooBatch) -> CooBatch:
        """The entries of `cells` @ this matrix, not yet merged."""
        found, source = self.follow(cells)
        return found.valued(found.values * tf.gather(cells.values, source))

    def dense_product(self, cells: CooBatch) -> tf.Tensor:
        """`cells` @ this matrix, [B, width]. A bounded number of entries is held at a time."""
        ends = tf.cumsum(self.starts[cells.columns + 2] - self.starts[cells.columns + 1])
        limits = tf.range(0, tf.reduce_sum(ends[-1:]) + ENTRIES_AT_ONCE, ENTRIES_AT_ONCE, tf.int64)
        cuts = tf.searchsorted(ends, limits, "right")

        def add(sums: tf.Tensor, part: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
            some = CooBatch(cells.height, *(each[part[0] : part[1]] for each in cells[1:]))
            return sums + self.times(some).dense(self.width)

        zeros = tf.zeros([cells.height, self.width])
        sums = tf.foldl(add, (cuts[:-1], cuts[1:]), zeros, parallel_iterations=1)
        return tf.ensure_shape(sums, [None, self.width])


def to_csr(batches: Iterable[tf.SparseTensor]) -> sparse.csr_array:
    """The rows of all the batches, in one SciPy matrix."""

    def converted(batch: tf.SparseTensor) -> sparse.csr_array:
        places = tuple(batch.indices.numpy().T.astype(np.int32))
        return sparse.csr_array((batch.values.numpy(), places), tuple(batch.dense_shape.numpy()))

    return sparse.vstack([converted(batch) for batch in batches], format="csr")


def best_of_product(
    left: sparse.sparray, right: sparse.sparray, count: int, above: float = 0.0
) -> sparse.csr_array:
    """`left @ right`, with only the `count` highest entries of each row ever held."""
    factors = (sparse.csr_matrix(factor, dtype=np.float32) for factor in (left, right))
    # The library reserves room for `density * count` entries a row, and grows from there.
    return sparse.csr_array(sp_matmul_topn(*factors, count, threshold=above, density=1 / count))


def best_of_rows(matrix: sparse.sparray, count: int) -> sparse.csr_array:
    """The `count` highest entries of each row. All must be positive."""
    matrix = sparse.csr_array(matrix, dtype=np.float32)
    is_long = np.diff(matrix.indptr) > count  # The library spends as long on a short row.
    best = best_of_product(matrix[is_long], sparse.eye_array(matrix.shape[1]), count)
    places = np.argsort(np.argsort(is_long, kind="stable"))
    matrix = matrix[~is_long]  # Each step frees the one before.
    matrix = sparse.vstack([matrix, best], format="csr")
    return matrix[places]


def _keys(rows: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
    return tf.cast(rows, tf.int64) * 2**32 + tf.cast(columns, tf.int64)


def _take(values: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    """0 for a place beyond the end."""
    padded = tf.pad(values, [[0, 1]] + [[0, 0]] * (len(values.shape) - 1))
    return tf.gather(padded, tf.minimum(places, tf.shape(values)[0]))
