"""The tags of a text's nearest neighbours."""

import tensorflow as tf

from rec_tag.models.tagging.tagger.retrievers.base import (
    PROPOSALS,
    Candidates,
    RetrieverOutput,
    log,
)
from rec_tag.ops.sparse import CooBatch, CsrMatrix

NEIGHBOURS = 64


def vote(
    labels: CsrMatrix, neighbours: tf.Tensor, cosines: tf.Tensor, power: int
) -> RetrieverOutput:
    """`neighbours` and `cosines` are [B, NEIGHBOURS], nearest first. `power` favours the near."""
    ballots, voter = labels.follow(CooBatch.listed(neighbours, cosines))
    cells, which = ballots.merged()

    def cast(weights: tf.Tensor) -> tf.Tensor:
        return ballots.values * tf.gather(weights[neighbours >= 0], voter)

    def shares(weights: tf.Tensor) -> tf.Tensor:
        return cells.sums(cast(weights / (tf.reduce_sum(weights, 1, keepdims=True) + 1e-9)), which)

    # The last has no weight, so it doesn't matter which of two equals took that place.
    last = cosines[:, -1:]
    weights, nearness = tf.nn.relu(cosines**power - last**power), cosines - last
    values = [shares(weights), shares(weights**2.5), shares(nearness)]
    values.append(cells.maxima(cast(nearness), which))
    tally = cells.valued(values[0])

    def describe(candidates: Candidates) -> list[tf.Tensor]:
        usual, sharp, broad, nearest = cells.features(candidates.tags, values)
        return [
            *(log(share, 0.01) for share in (usual, sharp, broad)),
            usual,
            log(broad / (candidates.counts + 1), 1e-4),
            nearest,
            cosines[:, :1],
            cosines[:, 4:5],
            last,
            log(tally.row_sums(), 1)[:, None],  # How many tags the neighbours have.
        ]

    return RetrieverOutput([tally.best(PROPOSALS)[0]], describe)
