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
        self._most_blocked = tf.math.count_nonzero(blocked != PAD, axis=1, dtype=tf.int32)
        self._blocked = self._mask(blocked)
        self._own = self._mask(tf.where(filters.seen[:, None] == ONLY, history.rows, PAD))

    def of(self, users: tf.Tensor, items: tf.Tensor) -> tf.Tensor:
        """Whether these rows of the batch may get these items. The shapes broadcast."""
        size = tf.size(self.variables["keys"], tf.int64)

        def at(mask: tf.Tensor, rows: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
            places = tf.cast(rows, tf.int64) * size + tf.cast(columns, tf.int64)
            return tf.gather(tf.reshape(mask, [-1]), places)

        titles = self._titles(users, items)
        is_new = ~at(self._blocked, users, titles)
        fits = at(self._own, users, titles) | tf.gather(self.filters.seen != ONLY, users)
        return at(self.by_filter, tf.gather(self.groups, users), items) & is_new & fits

    def among(self, rows: tf.Tensor) -> tf.Tensor:
        """`rows` [B, n] with PAD for each that isn't allowed."""
        users = tf.range(tf.shape(rows)[0])[:, None]
        return tf.where(self.of(users, tf.maximum(rows, 0)), rows, PAD)

    def distinct(self, rows: tf.Tensor) -> tf.Tensor:
        """`rows` [B, n] with PAD for each item that came before, or whose title did."""
        users = tf.range(tf.shape(rows)[0])[:, None]
        titles = tf.where(rows != PAD, self._titles(users, rows), PAD)
        keys = tf.cast(users, tf.int64) * 2**32 + tf.cast(titles, tf.int64)
        which, places = tf.unique(tf.reshape(keys, [-1])).idx, tf.range(tf.size(rows))
        first = tf.math.unsorted_segment_min(places, which, tf.size(rows))
        return tf.where(tf.reshape(tf.gather(first, which) == places, tf.shape(rows)), rows, PAD)

    def best(self, scores: tf.Tensor, count: tf.Tensor | int) -> tf.Tensor:
        """[B, count]: each request's best allowed items by `scores` [N], and then PAD."""
        # One search serves the batch, and goes deep enough for whatever a request may lose.
        for_any = tf.reduce_any(self.by_filter, axis=0, keepdims=True)
        lost = tf.math.count_nonzero(for_any & ~self.by_filter, axis=1, dtype=tf.int32)
        depth = count + tf.reduce_max(lost) + tf.reduce_max(self._most_blocked) + self.copies()
        rows = top_rows(for_any, scores, depth)
        return first_rows(self.among(tf.tile(rows, [tf.size(self.groups), 1])), count)

    def copies(self) -> tf.Tensor:
        """How many items have the title of another."""
        titles = tf.convert_to_tensor(self.variables["titles"])
        return tf.math.count_nonzero(titles != tf.range(tf.size(titles)), dtype=tf.int32)

    def _titles(self, users: tf.Tensor, items: tf.Tensor) -> tf.Tensor:
        first_copies = state.gather(self.variables, "titles", items)
        return tf.where(tf.gather(self._by_title, users), first_copies, items)

    def _mask(self, rows: tf.Tensor) -> tf.Tensor:
        """[B, N]: the titles of `rows` [B, n]."""
        cells = ops.CooBatch.listed(rows, True)
        places = tf.stack([cells.rows, self._titles(cells.rows, cells.columns)], axis=1)
        none = tf.zeros([cells.height, tf.size(self.variables["keys"])], tf.bool)
        return tf.tensor_scatter_nd_update(none, places, cells.values)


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
