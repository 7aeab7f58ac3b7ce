"""The catalogue as arrays. Each change gives a new one, so a failed refresh changes nothing."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import pandas as pd
import scipy

from rec_tag import ops
from rec_tag.data.clicks import availability
from rec_tag.data.clicks.attributes import Attribute, remembered_attributes
from rec_tag.data.clicks.click_log import TEXT_FIELDS, ClickLog
from rec_tag.data.clicks.history import SEPARATOR
from rec_tag.data.clicks.ragged import PAD
from rec_tag.errors import DataError
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import titles
from rec_tag.tasks.click.catalogue.attributes import ItemAttributes
from rec_tag.tasks.click.catalogue.counts import Counts
from rec_tag.tasks.click.catalogue.events import Events, NewRows
from rec_tag.tasks.click.catalogue.ledger import Ledger
from rec_tag.tasks.click.scorer import text_tensors


@dataclass(frozen=True)
class Items:
    """A table with a row for each item. Times are epoch seconds, and texts are hashes."""

    ids: np.ndarray  # Bytes.
    keys: np.ndarray  # Of the ids.
    contents: np.ndarray  # Of all the TEXT_FIELDS: equal contents have equal vectors.
    title_keys: np.ndarray
    categories: np.ndarray  # The graph of format 2 filters on these.
    attributes: ItemAttributes
    vectors: np.ndarray
    learned: np.ndarray  # Whether it was in a history or an impression of the training data.
    published: np.ndarray  # As `availability.publication_times` gives them.
    first_seen: np.ndarray  # Its first event, or the refresh that listed it; or else infinity.
    valid_until: np.ndarray  # Minus infinity once a refresh has withdrawn it.
    revised: np.ndarray  # When a refresh last changed its texts or times; or minus infinity.
    added: np.ndarray  # Whether it came from a refresh, and no training has listed it since.
    unlisted: np.ndarray  # Whether it came from a retraining, and is new to the refreshes.

    @classmethod
    def of(cls, table: pd.DataFrame, vectors: np.ndarray, attributes: Sequence[Attribute]) -> Items:
        if len(split := table["item"][table["item"].str.contains(SEPARATOR)]):
            raise DataError(f"The item id {split.iloc[0]!r} has a tab in it. Take the tab out.")
        ids = tf.constant(table["item"].tolist(), tf.string)
        return cls(
            ids=ids.numpy(),
            keys=ops.hash_terms(ids).numpy(),
            contents=content_keys(table),
            title_keys=titles.title_keys(table["title"]),
            categories=category_keys(tf.constant(table["category"].tolist(), tf.string)).numpy(),
            attributes=ItemAttributes.of(table, attributes),
            vectors=vectors,
            learned=np.zeros(len(table), bool),
            published=availability.publication_times(table),
            first_seen=np.full(len(table), np.inf),
            valid_until=availability.valid_until(table),
            revised=np.full(len(table), -np.inf),
            added=np.zeros(len(table), bool),
            unlisted=np.zeros(len(table), bool),
        )

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def valid_from(self) -> np.ndarray:
        return availability.valid_from(self.published, self.first_seen)

    @cached_property
    def newness(self) -> np.ndarray:
        """From 0 to 1, by `valid_from`. Of equally new items, an earlier row has more."""
        return 1 - np.argsort(np.argsort(-self.valid_from, kind="stable")) / len(self)

    @cached_property
    def is_titled(self) -> np.ndarray:
        return self.title_keys != titles.title_keys(pd.Series([""]))

    def available(self, at: float | np.ndarray, rows: np.ndarray | slice = np.s_[:]) -> np.ndarray:
        return (self.valid_from[rows] <= at) & (at < self.valid_until[rows])

    def find(self, ids: Iterable[str]) -> np.ndarray:
        """The rows of these ids, or PAD."""
        return self.rows_of(ops.hash_terms(tf.constant(list(ids), tf.string)).numpy())

    def rows_of(self, keys: np.ndarray) -> np.ndarray:
        """The rows with these keys, or PAD. The items must be in the order of their keys."""
        rows = np.minimum(np.searchsorted(self.keys, keys), len(self) - 1).astype(np.int32)
        return np.where(self.keys[rows] == keys, rows, PAD)

    def take(self, rows: np.ndarray) -> Items:
        return Items(**{name: getattr(self, name)[rows] for name in _COLUMNS})

    def concat(self, other: Items) -> Items:
        if not len(other):
            return self
        names = (name for name in _COLUMNS if name != "attributes")
        arrays = {name: np.r_[getattr(self, name), getattr(other, name)] for name in names}
        return Items(**arrays, attributes=self.attributes.concat(other.attributes))


_COLUMNS = [field.name for field in fields(Items)]
_TIMES = ("published", "first_seen", "valid_until")


@dataclass(frozen=True)
class Catalogue:
    """The items, in the order of their keys, with their nearest titles and their counts."""

    items: Items
    title_words: scipy.sparse.csr_array  # Kept for the items that a later refresh doesn't list.
    nearest_titles: scipy.sparse.csr_array
    counts: Counts
    ledger: Ledger

    @classmethod
    def of(cls, clicks: ClickLog, vectors: np.ndarray) -> Catalogue:
        """The items of a training log, with nothing counted yet."""
        items = Items.of(clicks.items, vectors, remembered_attributes(clicks.columns))
        items.learned[clicks.used_items()] = True
        return cls._indexed(items, titles.hashed_words(clicks.items["title"]))

    @classmethod
    def _indexed(cls, items: Items, words: scipy.sparse.csr_array) -> Catalogue:
        order = np.argsort(items.keys, kind="stable")
        items = items.take(order)
        items = replace(items, attributes=items.attributes.shared())
        words = titles.shared_words(words[order], items.title_keys)
        nearest = titles.nearest_titles(words)
        return cls(items, words, nearest, Counts.empty(len(items)), Ledger.empty())

    def listing(self, listed: Items, table: pd.DataFrame, append: bool = False) -> Catalogue:
        """With the items of `table`. The others stay for histories; with `append`, available.

        Known items keep their texts if `table` has no titles, and the attributes that it lacks.
        """
        old, rows = self.items, self.items.rows_of(listed.keys)
        known, listed = rows != PAD, _with_known_times(listed, table, old, rows, append)
        columns = {name: getattr(old, name).copy() for name in _TIMES}
        if not append:
            columns["valid_until"][:] = -np.inf
        for name in _TIMES:
            columns[name][rows[known]] = getattr(listed, name)[known]
        attributes = old.attributes.updated(rows, listed.attributes)

        edited = (old.contents[rows] != listed.contents) & availability.has_titles(table)
        if not len(new := np.flatnonzero(~known | edited)):
            return replace(self, items=replace(old, **columns, attributes=attributes.shared()))
        listed = replace(
            listed,
            attributes=listed.attributes.concat(attributes)[
                np.where(known, len(listed) + rows, np.arange(len(listed)))
            ],
            learned=known & old.learned[rows],
            added=~known | old.added[rows],
        )
        # A word of a single title isn't stored, so all the titles that are at hand are read again.
        new = np.arange(len(listed)) if availability.has_titles(table) else new
        words = titles.hashed_words(table["title"].iloc[new])
        updated = replace(self, items=replace(old, **columns, attributes=attributes))
        return updated.with_items(listed.take(new), words)

    def with_items(self, items: Items, words: scipy.sparse.csr_array) -> Catalogue:
        """With these items and their titles' words, in place of any that have their ids."""
        others = np.flatnonzero(~np.isin(self.items.keys, items.keys))
        words = scipy.sparse.vstack([words, self.title_words[others]], "csr")
        new = self._indexed(items.concat(self.items.take(others)), words)
        counts = self.counts.moved(new.items.rows_of(self.items.keys), len(new.items))
        return replace(new, counts=counts, ledger=self.ledger)

    def seeing(self, clicks: ClickLog) -> Catalogue:
        """With the log's first event on each item noted. Nothing is counted."""
        rows, first_seen = self.items.find(clicks.items["item"]), self.items.first_seen.copy()
        known = rows != PAD
        np.minimum.at(first_seen, rows[known], availability.first_events(clicks)[known])
        return replace(self, items=replace(self.items, first_seen=first_seen))

    def events(self, clicks: ClickLog, only: NewRows | None = None) -> Events:
        return Events.of(clicks, self.items.find(clicks.items["item"]), only)


def _with_known_times(
    listed: Items, table: pd.DataFrame, old: Items, rows: np.ndarray, append: bool
) -> Items:
    """A table that says less than the catalogue knows must not publish or revive an item."""
    published, valid_until, undated = (
        listed.published,
        listed.valid_until,
        np.isnan(listed.published),
    )
    had_title = (rows != PAD) & (old.is_titled[rows] | ~old.is_titled.any())
    if not table.attrs.get("dated"):
        published = np.where(undated & had_title, old.published[rows], published)
    elif np.isfinite(old.published).any():
        published = np.where(undated, np.inf, published)
    if old.is_titled.any() and not availability.has_titles(table):
        published = np.where(had_title, published, np.inf)
    is_partial = append or not (availability.has_titles(table) or table.attrs.get("expiring"))
    if is_partial and table["expires"].isna().all():
        listed_before = (rows != PAD) & (old.valid_until[rows] > -np.inf)
        valid_until = np.where(listed_before, old.valid_until[rows], valid_until)
    # The back catalogue of the first training waits for its events, unless it is appended.
    was_draft = old.published[rows] == np.inf
    opens = (old.first_seen[rows] == np.inf) & (append | old.unlisted[rows] | was_draft)
    first_seen = np.where((rows == PAD) | opens, listed.first_seen, old.first_seen[rows])
    return replace(listed, published=published, first_seen=first_seen, valid_until=valid_until)


def content_keys(table: pd.DataFrame) -> np.ndarray:
    texts = text_tensors(table)
    return ops.hash_terms(tf.strings.join([texts[name] for name in TEXT_FIELDS], "\0")).numpy()


def category_keys(categories: tf.Tensor) -> tf.Tensor:
    """Hashes that ignore letter case; 0 for no category."""
    plain = tf.strings.lower(tf.strings.strip(categories), "utf-8")
    return tf.where(plain == "", tf.constant(0, tf.int64), ops.hash_terms(plain))
