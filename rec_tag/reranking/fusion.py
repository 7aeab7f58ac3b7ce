"""Reciprocal rank fusion (Cormack, Clarke and Büttcher 2009)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from rec_tag import ops
from rec_tag.lazy import tf

RANK_OFFSET = 5
TEMPERATURE = 0.02  # In soft ranks, scores that differ by about this share count as partly tied.


class RankedList(NamedTuple):
    """What one retriever proposes for each row of a batch."""

    ids: tf.Tensor  # [B, n] int32; -1 pads.
    ranks: tf.Tensor  # [B, n] or [n], float32. The best is 0.
    weight: float = 1.0
    depth: float = math.inf  # Points fall to 0 at this rank, where ids come and go.


def fuse(lists: Sequence[RankedList]) -> ops.CooBatch:
    """Each id's points, summed over the lists. A list gives `weight / (RANK_OFFSET + rank)`."""

    def points(each: RankedList) -> tf.Tensor:
        reciprocal = 1 / (RANK_OFFSET + each.ranks) - 1 / (RANK_OFFSET + each.depth)
        return tf.broadcast_to(each.weight * reciprocal, tf.shape(each.ids))

    ids = tf.concat([each.ids for each in lists], axis=1)
    return ops.CooBatch.listed(ids, tf.concat([*map(points, lists)], axis=1)).merged()[0]


def hard_ranks(ids: tf.Tensor) -> tf.Tensor:
    """For `ids` [B, n], best first, with -1 anywhere: how many ids come before each place."""
    return tf.cumsum(tf.cast(ids >= 0, tf.float32), axis=1, exclusive=True)


def soft_ranks(scores: tf.Tensor) -> tf.Tensor:
    """For `scores` [B, n], highest first: ranks that change smoothly with them.

    The rounding of a matrix product differs a little from batch to batch. With hard ranks, two ids
    of nearly equal score would then swap places, and a row's result would jump.
    """
    margins = scores - scores[:, -1:]
    levels = tf.math.log(margins + 0.01 * margins[:, :1] + 1e-4) / TEMPERATURE
    return tf.reduce_sum(tf.sigmoid(levels[:, None, :] - levels[:, :, None]), axis=2) - 0.5
