"""`where` and `max_per` in the graph, from the strings that a request has for them.

Each is a list of conditions, split by tabs: `brand=A|B`, `price=5..20`, or `brand=2` for a limit.
A condition that can't be read matches no item, so one request never fails another of its batch.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rec_tag import ops
from rec_tag.data.clicks.attributes import Attribute
from rec_tag.data.clicks.history import SEPARATOR
from rec_tag.data.clicks.ragged import PAD
from rec_tag.data.io.column_types import VALUE_SEPARATOR
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.attributes import SLOTS, slots_of, value_keys
from rec_tag.tasks.click.catalogue.state import State

RANGE = ".."
MAX_CONDITIONS, MAX_VALUES = 32, 1000  # In a request, and in a condition.
_NUMBER = r" *[-+]?([0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})([eE][-+]?[0-9]{1,2})? *"


class _Conditions(NamedTuple):
    owners: tf.Tensor  # [C]: the row of the batch.
    slots: tf.Tensor  # [C]: the attribute's, or PAD.
    values: tf.Tensor  # [C]: what follows the equals sign.


def matching_items(
    variables: State, attributes: Sequence[Attribute], where: tf.Tensor
) -> tf.Tensor:
    """[G, N], for `where` [G]: whether an item meets all the conditions."""
    conditions, size = _read(where, attributes), tf.size(variables["keys"])
    values = tf.strings.split(conditions.values, VALUE_SEPARATOR)[:, :MAX_VALUES]
    met = _has_value(variables, conditions.slots, values)
    if numeric := [slot for each, slot in slots_of(attributes).items() if each.is_number]:
        is_number = tf.reduce_any(conditions.slots[:, None] == numeric, axis=1, keepdims=True)
        met = tf.where(is_number, _is_in_range(variables, conditions.slots, values), met)
    missed = tf.math.unsorted_segment_max(
        tf.cast(~met, tf.uint8), conditions.owners, tf.size(where)
    )
    return tf.reshape(missed == 0, [tf.size(where), size])


def read_limits(attributes: Sequence[Attribute], max_per: tf.Tensor) -> tf.Tensor:
    """[B, SLOTS]: how many items of a list may share a value of each attribute."""
    conditions = _read(max_per, attributes)
    limits = read_numbers(conditions.values, 0.0)
    # An unknown name stands for every attribute's limit of 0.
    is_named = (conditions.slots[:, None] == tf.range(SLOTS)) | (conditions.slots[:, None] == PAD)
    limits = tf.where(conditions.slots == PAD, np.float64(0), limits)
    limits = tf.where(is_named, limits[:, None], tf.float64.max)
    return tf.math.unsorted_segment_min(limits, conditions.owners, tf.size(max_per))


def within_limits(variables: State, rows: tf.Tensor, limits: tf.Tensor) -> tf.Tensor:
    """`rows` [B, n], best first, with PAD for each item that better ones leave no room for."""
    size, width = tf.size(rows), tf.shape(rows)[1]
    is_limited = tf.reduce_min(limits, axis=1, keepdims=True) < tf.float64.max
    flat = tf.reshape(tf.where(is_limited, rows, PAD), [-1])
    entries = state.matrix_in_graph(variables, "item_values")[flat]
    slots = tf.cast(state.gather(variables, "value_keys", entries.columns) % SLOTS, tf.int32)
    entries = entries.valued(tf.gather_nd(limits, tf.stack([entries.rows // width, slots], axis=1)))
    entries = entries.where(entries.values < tf.float64.max)

    # Sorted so that the entries of one user and value are a run, best first.
    runs = entries._replace(rows=entries.rows // width).merged()[1]
    order = tf.argsort(tf.cast(runs, tf.int64) * 2**32 + tf.cast(entries.rows, tf.int64))
    runs, places, limit = (tf.gather(part, order) for part in (runs, entries.rows, entries.values))
    starts = tf.searchsorted(runs, runs)

    def recount(kept: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """An item that is dropped for one value leaves room in its others, so this repeats."""
        counts = tf.cumsum(tf.gather(kept, places), exclusive=True)
        is_over = tf.cast(counts - tf.gather(counts, starts), tf.float64) >= limit
        now = tf.cast(
            tf.math.unsorted_segment_sum(tf.cast(is_over, tf.int32), places, size) == 0, tf.int32
        )
        return tf.ensure_shape(now, [None]), tf.reduce_any(now != kept)

    start = tf.ones([size], tf.int32), tf.size(places) > 0
    kept, _ = tf.while_loop(lambda _, changed: changed, recount, start)
    return tf.where(tf.reshape(kept, tf.shape(rows)) == 1, rows, PAD)


def read_numbers(texts: tf.Tensor, otherwise: float) -> tf.Tensor:
    """float64. TensorFlow's own parser would fail the batch."""
    is_number = tf.strings.regex_full_match(texts, _NUMBER)
    numbers = tf.strings.to_number(tf.where(is_number, texts, "0"), tf.float64)
    return tf.where(is_number, numbers, np.float64(otherwise))


def _read(joined: tf.Tensor, attributes: Sequence[Attribute]) -> _Conditions:
    parts = tf.strings.split(joined, SEPARATOR)[:, : MAX_CONDITIONS + 1]
    owners = ops.row_numbers(parts, tf.int32)
    is_surplus = tf.range(tf.size(owners)) - tf.searchsorted(owners, owners) == MAX_CONDITIONS
    given = tf.where((tf.strings.strip(parts.values) != "") | is_surplus)[:, 0]
    texts = tf.gather(tf.where(is_surplus, "", parts.values), given)
    names = tf.strings.lower(
        tf.strings.strip(tf.strings.regex_replace(texts, "(?s)=.*", "")), "utf-8"
    )
    slots = tf.fill(tf.shape(names), PAD)
    for attribute, slot in slots_of(attributes).items():
        slots = tf.where(names == attribute.name, slot, slots)
    values = tf.strings.regex_replace(texts, "^[^=]*=?", "", replace_global=False)
    return _Conditions(tf.gather(owners, given), slots, values)


def _has_value(variables: State, slots: tf.Tensor, values: tf.RaggedTensor) -> tf.Tensor:
    """[C, N]"""
    which = ops.row_numbers(values, tf.int32)
    found = ops.find_hashes(
        variables["value_keys"], value_keys(tf.gather(slots, which), values.values)
    )
    wanted = ops.CooBatch(tf.size(slots), which, found, tf.ones_like(found, tf.float32))
    wanted = wanted.where(found != PAD).merged()[0]
    items = state.matrix_in_graph(variables, "value_items").times(wanted)
    return items.dense(tf.size(variables["keys"])) > 0


def _is_in_range(variables: State, slots: tf.Tensor, values: tf.RaggedTensor) -> tf.Tensor:
    """[C, N]: a number is in a range if more ranges start up to it than end before it."""
    texts = tf.strings.lower(tf.strings.strip(values.to_tensor("none")), "utf-8")
    texts = tf.pad(texts, [[0, 0], [0, 1]], constant_values="none")
    texts = tf.where(texts == "true", "1", tf.where(texts == "false", "0", texts))
    low, high = (tf.strings.regex_replace(texts, side, "") for side in (r"\.\..*", r".*\.\."))
    low = tf.where((low == "") & (texts != ""), np.float64(-np.inf), read_numbers(low, np.nan))
    high = tf.where(high == "", np.float64(np.inf), read_numbers(high, np.nan))
    low, high = (tf.sort(tf.where(low <= high, end, np.float64(np.inf))) for end in (low, high))
    numbers = state.gather(variables, "numbers", slots)
    inside = tf.searchsorted(low, numbers, "right") > tf.searchsorted(high, numbers, "left")
    return inside & ~tf.math.is_nan(numbers)
