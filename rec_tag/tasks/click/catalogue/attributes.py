"""The items' attributes as arrays. Values are stored as hashes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy

from rec_tag import ops
from rec_tag.data.clicks.attributes import CATEGORY, Attribute
from rec_tag.data.clicks.ragged import PAD, RaggedArray
from rec_tag.data.io.column_types import VALUE_SEPARATOR
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.state import NamedArrays, State

SLOTS = 128  # A value's key, modulo this, is its attribute's slot.
_CATEGORY_SLOT = 0
_LAST_KEY = 2**63 - 1  # Of no value. It keeps the list of keys from being empty.


def slots_of(attributes: Sequence[Attribute]) -> dict[Attribute, int]:
    """Each attribute's place in the arrays."""
    return {
        attribute: _CATEGORY_SLOT if attribute.name == CATEGORY else slot
        for slot, attribute in enumerate(attributes, 1)
    }


def value_keys(slots: tf.Tensor | int, values: tf.Tensor) -> tf.Tensor:
    """Hashes that ignore letter case and outer spaces."""
    hashes = ops.hash_terms(tf.strings.lower(tf.strings.strip(values), "utf-8"))
    return hashes // SLOTS * SLOTS + tf.cast(slots, tf.int64)


@dataclass(frozen=True)
class ItemAttributes:
    """A row for each item. A number is a value too, so that items can share it."""

    numbers: np.ndarray  # [N, slots]; NaN where there is none.
    values: RaggedArray  # Their keys.
    given: Sequence[int] = ()  # The slots for which the user's table had a column.

    @classmethod
    def of(cls, table: pd.DataFrame, attributes: Sequence[Attribute]) -> ItemAttributes:
        given = {each: slot for each, slot in slots_of(attributes).items() if each.column in table}
        numbers = np.full((len(table), len(attributes) + 1), np.nan)
        owners, keys = [np.zeros(0, int)], [np.zeros(0, np.int64)]
        for attribute, slot in given.items():
            cells = table[attribute.column].reset_index(drop=True)
            if attribute.is_number:
                numbers[:, slot] = cells
            texts = cells.dropna().astype("str").str.split(VALUE_SEPARATOR).explode()
            texts = texts[texts.astype("str").str.strip() != ""]
            owners.append(texts.index.to_numpy())
            keys.append(value_keys(slot, tf.constant(texts.tolist(), tf.string)).numpy())
        values = _by_item(np.concatenate(owners), np.concatenate(keys), len(table))
        return cls(numbers, values, [*given.values()])

    @classmethod
    def read(cls, variables: State, size: int) -> ItemAttributes:
        """What `arrays` gave. Formats 1 and 2 have no attributes."""
        keys = state.read(variables, "value_keys", np.array([_LAST_KEY]))
        matrix = state.read(variables, "item_values", scipy.sparse.csr_array((size, len(keys))))
        values = RaggedArray.of_lengths(keys[matrix.indices], np.diff(matrix.indptr))
        return cls(state.read(variables, "numbers", np.full((1, size), np.nan)).T, values)

    def arrays(self) -> NamedArrays:
        """For the graph. In `item_values`, an attribute's values are a vector of unit length."""
        owners, size = self._owners(), len(self.numbers)
        keys, which, counts = np.unique(self.values.flat(), False, True, True)
        idf = np.log1p(size / counts)[which]
        cells = pd.factorize(owners * SLOTS + keys[which] % SLOTS)[0]
        weights = idf / np.sqrt(np.bincount(cells, idf**2))[cells]
        matrix = scipy.sparse.csr_array((weights, (owners, which)), (size, len(keys) + 1))
        return {
            "value_keys": np.append(keys, _LAST_KEY),
            "item_values": matrix,
            "value_items": matrix.T.tocsr(),
            "numbers": np.ascontiguousarray(self.numbers.T),
            "quantiles": pd.DataFrame(self.numbers).rank(pct=True).to_numpy(np.float32),
        }

    def __getitem__(self, rows: np.ndarray) -> ItemAttributes:
        return replace(self, numbers=self.numbers[rows], values=self.values.take(rows))

    def concat(self, other: ItemAttributes) -> ItemAttributes:
        return ItemAttributes(np.r_[self.numbers, other.numbers], self.values.concat(other.values))

    def updated(self, rows: np.ndarray, new: ItemAttributes) -> ItemAttributes:
        """With the `given` attributes of `new` in these `rows`, of which PAD is none."""
        new, rows = new[np.flatnonzero(rows != PAD)], rows[rows != PAD]
        numbers = self.numbers.copy()
        numbers[np.ix_(rows, np.array(new.given, int))] = new.numbers[:, [*new.given]]
        owners, keys = self._owners(), self.values.flat()
        kept = ~(np.isin(owners, rows) & np.isin(keys % SLOTS, new.given))
        owners = np.r_[owners[kept], rows[new._owners()]]
        values = _by_item(owners, np.r_[keys[kept], new.values.flat()], len(numbers))
        return ItemAttributes(numbers, values)

    def shared(self) -> ItemAttributes:
        """Without the values of a single item: they teach nothing, and may be a person's name."""
        keys = self.values.flat()
        kept = pd.Series(keys).duplicated(keep=False).to_numpy() | (keys % SLOTS == _CATEGORY_SLOT)
        return replace(self, values=_by_item(self._owners()[kept], keys[kept], len(self.numbers)))

    def renumbered(self, old: Sequence[Attribute], new: Sequence[Attribute]) -> ItemAttributes:
        """For a model whose attributes are `new`. Those that both have are `given`."""
        moved, targets = np.full(SLOTS, PAD), slots_of(new)
        numbers = np.full((len(self.numbers), len(new) + 1), np.nan)
        for attribute, slot in slots_of(old).items():
            if attribute in targets:
                moved[slot] = targets[attribute]
                numbers[:, moved[slot]] = self.numbers[:, slot]
        keys = self.values.flat()
        slots = moved[keys % SLOTS]
        keys = (keys // SLOTS * SLOTS + slots)[slots != PAD]
        values = _by_item(self._owners()[slots != PAD], keys, len(numbers))
        return ItemAttributes(numbers, values, moved[moved != PAD].tolist())

    def differs_from(self, other: ItemAttributes) -> np.ndarray:
        """[N] mask, row by row."""
        same = np.isclose(self.numbers, other.numbers, 0, 0, equal_nan=True).all(axis=1)
        return ~same | (self.values.sums() != other.values.sums())

    def _owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.numbers)), self.values.lengths)


def _by_item(owners: np.ndarray, keys: np.ndarray, size: int) -> RaggedArray:
    pairs = pd.DataFrame({"item": owners, "key": keys}).drop_duplicates()
    keys = pairs.sort_values("item", kind="stable")["key"].to_numpy()
    return RaggedArray.of_lengths(keys, np.bincount(pairs["item"], minlength=size))
