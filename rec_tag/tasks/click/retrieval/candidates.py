"""Candidate generation: the best of what the signals propose and a request's filters allow."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from rec_tag import ops
from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import tf
from rec_tag.reranking.fusion import RankedList, fuse, hard_ranks
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.state import State
from rec_tag.tasks.click.signals.base import Evidence

PER_SOURCE = 80


class Filters(NamedTuple):
    """Which items each row of a batch may get. All but `excluded` are [B]."""

    excluded: tf.Tensor  # [B, X] rows of the catalogue, or PAD. Copies of their titles go too.
    at: tf.Tensor  # float64 epoch seconds.
    earliest: tf.Tensor  # float64: the oldest publication time that is allowed.
    category: tf.Tensor  # From `category_keys`; 0 allows all.


def generate_candidates(
    variables: State, evidence: Sequence[Evidence], filters: Filters, top_k: int, width: int
) -> tf.Tensor:
    """[B, width] rows with different titles, then PAD. There are `top_k` if so many are allowed."""
    depth = max(PER_SOURCE, top_k)
    lists = [
        _best_allowed(variables, scores, filters) for each in evidence for scores in each.per_user
    ]
    lists += _lists_for_all(variables, evidence, filters, depth)

    rows, widths = tf.concat(lists, axis=1), [tf.shape(rows)[1] for rows in lists]
    titles = tf.where(
        filters.excluded != PAD, state.gather(variables, "titles", filters.excluded), PAD
    )
    excluded = ops.CooBatch.listed(titles, 1.0).merged()[0]
    usable = tf.where(excluded.per_row(state.gather(variables, "titles", rows)) == 0, rows, PAD)

    def ranked(rows: tf.Tensor) -> RankedList:
        ranks = hard_ranks(rows)
        return RankedList(tf.where(ranks < depth, rows, PAD), ranks)

    fused = fuse([*map(ranked, tf.split(usable, widths, axis=1))])
    return _best_copies(variables, fused).best(width)[0]


def allowed_items(
    variables: State, at: tf.Tensor, earliest: tf.Tensor, category: tf.Tensor
) -> tf.Tensor:
    """[G, N], for filters of shape [G]."""
    columns = (tf.convert_to_tensor(variables[name]) for name in ("opens", "closes", "categories"))
    return _allows(columns, [at[:, None], earliest[:, None], category[:, None]])


def best_distinct(
    variables: State, scores: tf.Tensor, k: tf.Tensor | int
) -> tuple[tf.Tensor, tf.Tensor]:
    """Rows and scores [G, up to k] with different titles. Scores [G, N] of -inf give PAD."""
    titles, size = tf.convert_to_tensor(variables["titles"]), tf.shape(scores)[1]
    by_item = tf.transpose(scores)
    is_best = by_item == tf.gather(tf.math.unsorted_segment_max(by_item, titles, size), titles)
    rows = tf.where(is_best, tf.range(size)[:, None], PAD)
    chosen = (
        tf.gather(tf.math.unsorted_segment_max(rows, titles, size), titles)
        == tf.range(size)[:, None]
    )
    return _top(_masked(scores, tf.transpose(chosen)), k)


def _lists_for_all(
    variables: State, evidence: Sequence[Evidence], filters: Filters, count: int
) -> list[tf.Tensor]:
    """The lists that follow no history, each long enough to outlast a row's exclusions."""
    # The whole catalogue is searched once for each distinct filter, and a batch has few.
    keys = [
        tf.bitcast(filters.at, tf.int64),
        tf.bitcast(filters.earliest, tf.int64),
        filters.category,
    ]
    distinct, group = tf.raw_ops.UniqueV2(x=tf.stack(keys, axis=1), axis=[0])
    at, earliest = (tf.bitcast(distinct[:, column], tf.float64) for column in (0, 1))
    allowed = allowed_items(variables, at, earliest, distinct[:, 2])

    lengths = count + tf.math.count_nonzero(filters.excluded != PAD, axis=1, dtype=tf.int32)
    k = tf.reduce_max(lengths)
    lists = [
        _top(_masked(scores, allowed & (scores > 0)), k)[0]
        for each in evidence
        for scores in each.for_all
    ]
    fillers = [each.filler for each in evidence if each.filler is not None]
    lists += [best_distinct(variables, _masked(scores, allowed), k)[0] for scores in fillers]
    # A row must not get more because another row of its batch excludes more.
    within = tf.sequence_mask(lengths, tf.shape(lists[0])[1])
    return [tf.where(within, tf.gather(rows, group), PAD) for rows in lists]


def _best_allowed(variables: State, scores: ops.CooBatch, filters: Filters) -> tf.Tensor:
    columns = (
        state.gather(variables, name, scores.columns) for name in ("opens", "closes", "categories")
    )
    allowed = _allows(columns, [tf.gather(part, scores.rows) for part in filters[1:]])
    return scores.valued(tf.where(allowed, scores.values, 0.0)).best(PER_SOURCE)[0]


def _allows(items: Iterable[tf.Tensor], filters: Iterable[tf.Tensor]) -> tf.Tensor:
    (valid_from, valid_until, categories), (at, earliest, category) = items, filters
    in_time = (earliest <= valid_from) & (valid_from <= at) & (at < valid_until)
    return in_time & ((category == 0) | (category == categories))


def _best_copies(variables: State, fused: ops.CooBatch) -> ops.CooBatch:
    """Of the items with one title, the one with the most points."""
    by_title, which = fused._replace(
        columns=state.gather(variables, "titles", fused.columns)
    ).merged()
    best = by_title.maxima(fused.values, which)
    rows = tf.where(fused.values == tf.gather(best, which), fused.columns, PAD)
    return by_title._replace(columns=by_title.maxima(rows, which), values=best)


def _masked(scores: tf.Tensor, kept: tf.Tensor) -> tf.Tensor:
    return tf.where(kept, scores, tf.constant(-np.inf, scores.dtype))


def _top(scores: tf.Tensor, k: tf.Tensor | int) -> tuple[tf.Tensor, tf.Tensor]:
    values, rows = tf.math.top_k(scores, tf.minimum(k, tf.shape(scores)[1]))
    return tf.where(values > -np.inf, rows, PAD), values
