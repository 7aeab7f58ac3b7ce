"""Candidate generation: the best of what the signals propose and a request's filters allow."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rec_tag import ops
from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import tf
from rec_tag.reranking.fusion import RankedList, fuse, hard_ranks
from rec_tag.tasks.click.retrieval.conditions import within_limits
from rec_tag.tasks.click.retrieval.filters import Allowed, first_rows
from rec_tag.tasks.click.signals.base import Evidence

PER_SOURCE = 80
# Under `max_per`, a list is filled from so many of the most clicked items.
LIMITED_DEPTH = 5000


def generate_candidates(
    evidence: Sequence[Evidence],
    allowed: Allowed,
    given: tf.Tensor,
    extra: tf.Tensor,
    top_k: int,
    width: int,
) -> tf.Tensor:
    """The `given` rows, the `extra` ones that are allowed, and then `width` others, or PAD.

    No title comes twice, and there are at least `top_k` items if so many are allowed.
    """
    depth = max(PER_SOURCE, top_k)

    def best_allowed(scores: ops.CooBatch) -> tf.Tensor:
        is_allowed = allowed.of(scores.rows, scores.columns)
        return scores.valued(tf.where(is_allowed, scores.values, 0.0)).best(depth)[0]

    lists: list[tf.Tensor] = []
    for each in evidence:
        lists += map(best_allowed, each.per_user)
        lists += (allowed.best(tf.where(s > 0, s, -np.inf), depth) for s in each.for_all)
        if each.filler is not None:
            with_copies = allowed.best(each.filler, depth + allowed.copies())
            lists.append(first_rows(allowed.distinct(with_copies), depth))
    fused = fuse([RankedList(rows, hard_ranks(rows)) for rows in lists]).best(depth * len(lists))[0]
    found = allowed.distinct(tf.concat([given, allowed.among(extra), fused], axis=1))
    count = tf.shape(given)[1] + tf.shape(extra)[1]
    return tf.concat([found[:, :count], first_rows(found[:, count:], width)], axis=1)


def varied_items(
    allowed: Allowed, popularity: tf.Tensor, limits: tf.Tensor, count: int
) -> tf.Tensor:
    """[B, count] that keep within `limits`, for the requests that have any; or else [B, 0].

    The other candidates may all share a few values.
    """
    is_limited = tf.reduce_min(limits, axis=1, keepdims=True) < tf.float64.max

    def found() -> tf.Tensor:
        rows = allowed.distinct(tf.where(is_limited, allowed.best(popularity, LIMITED_DEPTH), PAD))
        return first_rows(within_limits(allowed.variables, rows, limits), count)

    return tf.cond(
        tf.reduce_any(is_limited), found, lambda: tf.zeros([tf.shape(limits)[0], 0], tf.int32)
    )
