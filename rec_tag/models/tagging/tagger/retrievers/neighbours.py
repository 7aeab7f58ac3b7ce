"""The votes of a text's nearest centroids, for the tags that their texts have."""

import tensorflow as tf

from rec_tag.models.tagging.tagger.retrievers.base import (
    PROPOSALS,
    CandidateTags,
    Proposals,
    RetrieverOutput,
    scaled_log,
)
from rec_tag.ops.sparse import CooBatch, CsrMatrix

NEIGHBOURS = 64


def vote(
    labels: CsrMatrix, neighbours: tf.Tensor, cosines: tf.Tensor, power: int
) -> RetrieverOutput:
    """`neighbours` and `cosines` are [B, NEIGHBOURS], nearest first. `power` favours the near."""
    votes, neighbour_of = labels.follow(CooBatch.listed(neighbours, cosines))
    cells, which = votes.merged()

    def weighted(weights: tf.Tensor) -> tf.Tensor:
        return votes.values * tf.gather(weights[neighbours >= 0], neighbour_of)

    def shares(weights: tf.Tensor) -> tf.Tensor:
        return cells.sums(
            weighted(weights / (tf.reduce_sum(weights, 1, keepdims=True) + 1e-9)), which
        )

    # The last has no weight, so it doesn't matter which of two equals took that place.
    last = cosines[:, -1:]
    weights, margins = tf.nn.relu(cosines**power - last**power), cosines - last
    values = [shares(weights), shares(weights**2.5), shares(margins)]
    values.append(cells.maxima(weighted(margins), which))
    totals = cells.valued(values[0])

    def features(candidates: CandidateTags) -> list[tf.Tensor]:
        usual, sharp, broad, nearest = cells.features(candidates.tags, values)
        return [
            *(scaled_log(share, 0.01) for share in (usual, sharp, broad)),
            usual,
            scaled_log(broad / (candidates.counts + 1), 1e-4),
            nearest,
            cosines[:, :1],
            cosines[:, 4:5],
            last,
            scaled_log(totals.row_sums(), 1)[:, None],  # How many tags the neighbours have.
        ]

    return RetrieverOutput(Proposals(*totals.best(PROPOSALS)), features)
