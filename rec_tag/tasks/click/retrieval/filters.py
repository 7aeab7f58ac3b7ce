"""Which items each request of a batch may get."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rec_tag import ops
from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.state import State
from rec_tag.tasks.click.retrieval.conditions import matching_items
from rec_tag.tasks.click.setup import EXCLUDE, ONLY, SEEN, Setup
from rec_tag.tasks.click.signals.history import History


class Filters(NamedTuple):
    """All but `excluded` are [B]."""

    excluded: tf.Tensor  # [B, X] rows of the catalogue, or PAD.
    at: tf.Tensor  # float64 epoch seconds.
    earliest: tf.Tensor  # float64: the oldest publication time that is allowed.
    where: tf.Tensor  # As `conditions` reads it, and so is
    max_per: tf.Tensor
    seen: tf.Tensor  # The number of one of SEEN.

    @classmethod
    def none(cls, at: tf.Tensor | np.ndarray, setup: Setup) -> Filters:
        size = tf.size(at)
        return cls(
            excluded=tf.zeros([size, 0], tf.int32),
            at=tf.convert_to_tensor(at),
            earliest=tf.fill([size], np.float64(-np.inf)),
            where=tf.fill([size], ""),
            max_per=tf.fill([size], ""),
            seen=tf.fill([size], SEEN.index(setup.seen)),
        )


class Allowed:
    """The filters, applied. Where no repeats are wanted, items with one title count as one.

    The whole catalogue is searched once for each distinct filter, and a batch has few.

    Attributes:
        by_filter: [G, N], for the distinct times and conditions.
        groups: [B], each request's row of `by_filter`.
        most_blocked: [B], how many titles a request may lose beyond that.
    """

    def __init__(self, variables: State, setup: Setup, history: History, filters: Filters) -> None:
        self.variables, self.filters = variables, filters
        texts, text_numbers = tf.unique(filters.where, tf.int64)
        keys = [tf.bitcast(filters.at, tf.int64), tf.bitcast(filters.earliest, tf.int64)]
        distinct, self.groups = tf.raw_ops.UniqueV2(x=tf.stack([*keys, text_numbers], 1), axis=[0])
        at, earliest = (tf.bitcast(distinct[:, column], tf.float64)[:, None] for column in (0, 1))
        opens, closes = (tf.convert_to_tensor(variables[name]) for name in ("opens", "closes"))
        matching = tf.gather(matching_items(variables, setup.attributes, texts), distinct[:, 2])
        self.by_filter = (earliest <= opens) & (opens <= at) & (at < closes) & matching

        self._by_title = (filters.seen == EXCLUDE) & (setup.seen == "exclude")
        unwanted = tf.where(filters.seen[:, None] == EXCLUDE, history.rows, history.disliked())
        blocked = tf.concat([unwanted, filters.excluded], axis=1)
        self.most_blocked = tf.math.count_nonzero(blocked != PAD, axis=1, dtype=tf.int32)
        # An item of the history has 1 for each click, and a blocked one minus infinity.
        marks = tf.concat(
            [tf.ones_like(history.rows, tf.float32), tf.fill(tf.shape(blocked), -np.inf)], 1
        )
        marked = ops.CooBatch.listed(tf.concat([history.rows, blocked], axis=1), marks)
        self._marks = marked._replace(columns=self._titles(marked)).merged()[0]

    def of(self, cells: ops.CooBatch) -> tf.Tensor:
        """[E]: whether each row of the batch may get the item in that column."""
        marks = self._marks.at(cells.rows, self._titles(cells))
        least = tf.cast(tf.gather(self.filters.seen, cells.rows) == ONLY, tf.float32)
        places = tf.stack([tf.gather(self.groups, cells.rows), cells.columns], axis=1)
        return tf.gather_nd(self.by_filter, places) & (marks >= least)

    def among(self, rows: tf.Tensor, forced: tf.Tensor | int = 0) -> tf.Tensor:
        """`rows` [B, n] with PAD for each that isn't allowed, or whose title came before.

        So many of the first columns are `forced`: they are allowed in any case.
        """
        places = tf.cast(tf.where(rows != PAD), tf.int32)
        cells = ops.CooBatch.listed(rows, 1.0)
        usable = self.of(cells) | (places[:, 1] < forced)
        titles, which = cells._replace(columns=self._titles(cells)).merged()
        earliness = tf.where(usable, -places[:, 1], tf.int32.min)
        kept = usable & (earliness == tf.gather(titles.maxima(earliness, which), which))
        return tf.scatter_nd(places, tf.where(kept, cells.columns - PAD, 0), tf.shape(rows)) + PAD

    def best(self, scores: tf.Tensor, count: tf.Tensor | int) -> tf.Tensor:
        """[B, n]: the best by `scores` [N], enough to leave `count` after what a request blocks."""
        lengths = count + self.most_blocked
        rows = top_rows(self.by_filter, scores, tf.reduce_max(lengths))
        # A request must not get more because another of its batch blocks more.
        within = tf.sequence_mask(lengths, tf.shape(rows)[1])
        return tf.where(within, tf.gather(rows, self.groups), PAD)

    def _titles(self, cells: ops.CooBatch) -> tf.Tensor:
        first_copies = state.gather(self.variables, "titles", cells.columns)
        return tf.where(tf.gather(self._by_title, cells.rows), first_copies, cells.columns)


def top_rows(mask: tf.Tensor, scores: tf.Tensor, count: tf.Tensor | int) -> tf.Tensor:
    """[G, up to count]: the best columns under `mask` [G, N], then PAD. Minus infinity is none."""
    masked = tf.where(mask, scores, tf.constant(-np.inf, scores.dtype))
    values, rows = tf.math.top_k(masked, tf.minimum(count, tf.shape(mask)[1]))
    return tf.where(values > -np.inf, rows, PAD)


def first_rows(rows: tf.Tensor, count: tf.Tensor | int) -> tf.Tensor:
    """[B, n] with PAD anywhere to [B, count] with PAD behind."""
    places = tf.cumsum(tf.cast(rows != PAD, tf.int32), axis=1, exclusive=True)
    kept = tf.cast(tf.where((rows != PAD) & (places < count)), tf.int32)
    targets = tf.stack([kept[:, 0], tf.gather_nd(places, kept)], axis=1)
    return tf.scatter_nd(targets, tf.gather_nd(rows, kept) - PAD, [tf.shape(rows)[0], count]) + PAD
