"""Reciprocal rank fusion of the retrievers' proposals (Cormack et al. 2009), with soft ranks.

Rounding differs a little from batch to batch. With hard ranks, two tags of nearly equal score
would then swap places, and a text's result would jump.
"""

import tensorflow as tf

from rec_tag.models.tagging.tagger.retrievers.base import PROPOSALS, Proposals
from rec_tag.ops.sparse import CooBatch

RANK_OFFSET = 5
TEMPERATURE = 0.02  # Scores that differ by about this share count as partly tied.


def fuse(lists: list[Proposals], fillers: tf.Tensor) -> CooBatch:
    """Each tag's points over all the lists. The tags in `fillers` [n] get a trace, in order."""
    size = [tf.shape(lists[0].tags)[0], fillers.shape[0]]
    trace = 0.01 / (RANK_OFFSET + tf.range(fillers.shape[0], dtype=tf.float32))
    tags = [*(proposals.tags for proposals in lists), tf.broadcast_to(fillers, size)]
    points = [*map(_points, lists), tf.broadcast_to(trace, size)]
    return CooBatch.listed(tf.concat(tags, 1), tf.concat(points, 1)).merged()[0]


def _points(proposals: Proposals) -> tf.Tensor:
    """They fall to nearly 0 at the end of a full list, where tags come and go."""
    margins = proposals.scores - proposals.scores[:, -1:]
    levels = tf.math.log(margins + 0.01 * margins[:, :1] + 1e-4) / TEMPERATURE
    ranks = tf.reduce_sum(tf.sigmoid(levels[:, None, :] - levels[:, :, None]), axis=2) - 0.5
    return proposals.weight * (1 / (RANK_OFFSET + ranks) - 1 / (RANK_OFFSET + PROPOSALS))
