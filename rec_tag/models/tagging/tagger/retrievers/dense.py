"""The dense retriever: the texts, tag centroids and tag names that are near a text's vector."""

import numpy as np
import tensorflow as tf

from rec_tag.models.tagging.tagger.index import TrainingIndex
from rec_tag.models.tagging.tagger.retrievers.base import (
    PROPOSALS,
    CandidateTags,
    Proposals,
    Query,
    RetrieverOutput,
    scaled_log,
)
from rec_tag.models.tagging.tagger.retrievers.neighbours import NEIGHBOURS, vote
from rec_tag.ops.frozen import FrozenArray, round_to_half
from rec_tag.ops.sparse import CsrMatrix

ROWS_PER_SCAN = 32_768
ALPHA = 1.0  # The L2 penalty of the ridge regressions on a text's vector.


class DenseRetriever:
    """Vectors are centred and of length 1, so their products are cosines."""

    def __init__(
        self, index: TrainingIndex, labels: CsrMatrix, vectors: np.ndarray, names: np.ndarray
    ) -> None:
        self.labels = labels
        self.vectors, self.names = FrozenArray(vectors), FrozenArray(round_to_half(names))
        sums = index.labels.T @ vectors
        self.sums = FrozenArray(sums)
        # The penalty keeps every eigenvalue at ALPHA or above, whatever duplicates there are.
        scatter = vectors.T @ vectors + ALPHA * np.eye(vectors.shape[1])
        self.whitening = FrozenArray(np.linalg.inv(scatter))
        self.to_names = FrozenArray(sums.T @ names)

    def __call__(self, query: Query) -> list[RetrieverOutput]:
        text = query.vectors
        neighbours = vote(
            self.labels, *nearest(text, self.vectors, NEIGHBOURS, query.left_out_rows), power=4
        )

        # Ridge regressions, to each tag and to the sum of the tags' name vectors.
        whitened = text @ self.whitening.all
        leverage = tf.reduce_sum(whitened * text, 1, keepdims=True) * query.is_left_out[:, None]
        tags = query.left_out_tags
        left_out_names = tags.valued(tags.values[:, None] * self.names[tags.columns]).row_sums()
        expected = tf.math.l2_normalize(whitened @ self.to_names.all - leverage * left_out_names, 1)

        def features(candidates: CandidateTags) -> list[tf.Tensor]:
            names = self.names[candidates.tags]
            sums = self.sums[candidates.tags] - candidates.left_out[:, :, None] * text[:, None, :]
            lengths = tf.sqrt(tf.einsum("bcd,bcd->bc", sums, sums)) + 1e-3
            linear = tf.linalg.matvec(sums, whitened) / (1 - leverage)
            # The names of the leading candidates show the subject.
            leading = tf.einsum("bc,bcd->bd", candidates.fused_scores**2, names)
            leading = tf.math.l2_normalize(leading, 1)
            counts = candidates.counts + 1
            return [
                tf.linalg.matvec(names, text),
                tf.linalg.matvec(names, expected),
                tf.linalg.matvec(names, leading),
                tf.linalg.matvec(sums, text) / lengths,
                lengths / counts,
                scaled_log(linear, 0.01),
                tf.asinh(linear / lengths * self.vectors.variable.shape[0] / 100),
            ]

        named = nearest(
            text + expected / 2, self.names, PROPOSALS, tf.fill([tf.shape(text)[0]], -1)
        )
        return [neighbours, RetrieverOutput(Proposals(*named), features)]


def nearest(
    queries: tf.Tensor, vectors: FrozenArray, k: int, skipped: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The rows with the `k` highest positive products and those products, padded with -1 and 0."""

    def scan(start: tf.Tensor, rows: tf.Tensor, best: tf.Tensor) -> tuple[tf.Tensor, ...]:
        products = tf.matmul(queries, vectors.all[start : start + ROWS_PER_SCAN], transpose_b=True)
        values, places = tf.math.top_k(products, tf.minimum(k + 1, tf.shape(products)[1]))
        values = tf.where(places + start == skipped[:, None], 0.0, values)
        best, order = tf.math.top_k(tf.concat([best, values], 1), k)
        rows = tf.gather(tf.concat([rows, places + start], 1), order, batch_dims=1)
        return start + ROWS_PER_SCAN, rows, best

    shape = [tf.shape(queries)[0], k]
    _, rows, best = tf.while_loop(
        lambda start, *_: start < vectors.variable.shape[0],
        scan,
        (0, tf.fill(shape, -1), tf.zeros(shape)),
        parallel_iterations=1,
    )
    return rows, best
