"""The tags whose centroids or names are near a text's vector."""

import numpy as np
import tensorflow as tf
from sklearn.preprocessing import normalize

from rec_tag.contracts import Context
from rec_tag.models.tagging.tagger.retrievers.base import (
    PROPOSALS,
    CandidateTags,
    Proposals,
    Query,
    Retriever,
    RetrieverOutput,
    Search,
    scaled_log,
)
from rec_tag.models.tagging.tagger.retrievers.neighbours import NEIGHBOURS, vote
from rec_tag.models.tagging.tagger.tagged_rows import TaggedRows
from rec_tag.ops.frozen import FrozenArray, round_to_half
from rec_tag.ops.sparse import CsrMatrix
from rec_tag.ops.vectors import centre_and_normalise

ROWS_PER_SCAN = 32_768
RELATED_TAGS = 16  # A centroid votes for so many of the tags that its texts have.


class TagCentroids(Retriever):
    @classmethod
    def applies(cls, train: TaggedRows) -> bool:
        return train.index.vectors.shape[1] > 0

    def fit(self, context: Context, train: TaggedRows) -> Search:
        return _Search(train)


class _Search:
    """Vectors are centred and of length 1, so their products are cosines."""

    def __init__(self, train: TaggedRows) -> None:
        names, members = train.index.tags.vectors, train.padded_labels
        names = centre_and_normalise(names, names.mean(0)).numpy()
        sums = members.T @ train.index.vectors[train.rows] * train.has_vector[:, None]
        centroids, lengths = normalize(sums, return_norm=True)
        self.names, self.centroids = (FrozenArray(round_to_half(v)) for v in (names, centroids))
        self.coherence = FrozenArray(lengths * train.has_vector / (members.sum(0) + 1))

        # The texts' own scatter would span just them, if they are few.
        shares = train.counts / max(train.counts.sum(), 1)
        scatter = (centroids.T * shares) @ centroids
        whitening = np.linalg.inv(scatter * len(scatter) + 0.1 * np.eye(len(scatter)))
        self.whitening, self.to_names = FrozenArray(whitening), FrozenArray(sums.T @ names)

        related = train.co_occurrences(train.labels, RELATED_TAGS)
        totals = train.frequencies(train.labels)
        related.data /= np.repeat(totals, np.diff(related.indptr))
        self.related = CsrMatrix(related)

    def __call__(self, query: Query) -> list[RetrieverOutput]:
        text = query.vectors
        whitened = tf.math.l2_normalize(text @ self.whitening.all, 1)
        # A ridge regression to the sum of the tags' name vectors.
        expected = tf.math.l2_normalize(whitened @ self.to_names.all, 1)

        def features(candidates: CandidateTags) -> list[tf.Tensor]:
            names, centroids = self.names[candidates.tags], self.centroids[candidates.tags]
            # The names of the leading candidates show the subject.
            leading = tf.einsum("bc,bcd->bd", candidates.fused_scores**2, names)
            leading = tf.math.l2_normalize(leading, 1)
            coherence = self.coherence[candidates.tags]
            linear = tf.linalg.matvec(centroids, whitened)
            return [
                tf.linalg.matvec(centroids, text),
                tf.linalg.matvec(names, text),
                tf.linalg.matvec(names, expected),
                tf.linalg.matvec(names, leading),
                coherence,
                linear,
                scaled_log(linear * coherence, 0.01),
            ]

        named = nearest(text + expected / 2, self.names, PROPOSALS)
        neighbours = vote(self.related, *nearest(text, self.centroids, NEIGHBOURS), power=4)
        return [neighbours, RetrieverOutput(Proposals(*named), features, strong=1)]


def nearest(queries: tf.Tensor, vectors: FrozenArray, k: int) -> tuple[tf.Tensor, tf.Tensor]:
    """The rows with the `k` highest positive products and those products, padded with -1 and 0."""

    def scan(start: tf.Tensor, rows: tf.Tensor, best: tf.Tensor) -> tuple[tf.Tensor, ...]:
        products = tf.matmul(queries, vectors.all[start : start + ROWS_PER_SCAN], transpose_b=True)
        values, places = tf.math.top_k(products, tf.minimum(k, tf.shape(products)[1]))
        best, order = tf.math.top_k(tf.concat([best, values], 1), k)
        rows = tf.gather(tf.concat([rows, places + start], 1), order, batch_dims=1)
        return start + ROWS_PER_SCAN, rows, best

    shape = [tf.shape(queries)[0], k]
    _, rows, best = tf.while_loop(
        lambda start, *_: start < len(vectors),
        scan,
        (0, tf.fill(shape, -1), tf.zeros(shape)),
        parallel_iterations=1,
    )
    return rows, best
