"""A Catalogue to and from the variables of a `State`. Their names are part of the format."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

import numpy as np
import scipy

from rec_tag.tasks.click.catalogue.attributes import ItemAttributes
from rec_tag.tasks.click.catalogue.counts import Counts
from rec_tag.tasks.click.catalogue.items import Catalogue, Items
from rec_tag.tasks.click.catalogue.ledger import Ledger
from rec_tag.tasks.click.catalogue.state import (
    NamedArrays,
    State,
    as_variables,
    counted_until,
    has_counts,
    read,
    view,
    write,
)
from rec_tag.tasks.click.catalogue.titles import WORD_BUCKETS

_IN_ALL_FORMATS = ("ids", "keys", "contents", "vectors", "learned", "revised", "added", "unlisted")
_SINCE_FORMAT_2 = ("title_keys", "categories", "published", "first_seen")


def new_state(catalogue: Catalogue) -> State:
    return as_variables(_arrays(catalogue))


def read_items(state: State) -> Items:
    """The arrays share the variables' memory, and can't be written to."""
    size = state["keys"].value().shape[0]
    if has_counts(state):
        newer = {name: view(state[name]) for name in _SINCE_FORMAT_2}
    else:
        unknown = np.zeros(size, np.int64)
        times = {"published": np.full(size, np.nan), "first_seen": view(state["opens"])}
        newer = {"title_keys": unknown, "categories": unknown, **times}
    columns = {name: view(state[name]) for name in _IN_ALL_FORMATS}
    attributes = ItemAttributes.read(state, size)
    return Items(**columns, **newer, attributes=attributes, valid_until=view(state["closes"]))


def read_catalogue(state: State) -> Catalogue:
    items = read_items(state)
    words, nearest = (
        read(state, name, scipy.sparse.csr_array((len(items), width), dtype=np.float32))
        for name, width in (("title_words", WORD_BUCKETS), ("nearest_titles", len(items)))
    )
    return Catalogue(items, words, nearest, read_counts(state), read_ledger(state))


def read_ledger(state: State) -> Ledger:
    parts: list[Any] = [view(state[f"ledger_{field.name}"])[()] for field in fields(Ledger)]
    return Ledger(*parts)


def read_counts(state: State) -> Counts:
    """A signal that is newer than the model gets empty arrays, which are never written."""
    empty = Counts.empty(len(view(state["keys"]))).arrays
    return Counts(counted_until(state), {name: read(state, name, empty[name]) for name in empty})


def write_catalogue(state: State, catalogue: Catalogue) -> None:
    write(state, _arrays(catalogue))


def write_counts(state: State, counts: Counts) -> None:
    write(state, _count_arrays(counts))


def ledger_arrays(ledger: Ledger) -> dict[str, np.ndarray]:
    return {f"ledger_{name}": np.asarray(values) for name, values in vars(ledger).items()}


def _arrays(catalogue: Catalogue) -> NamedArrays:
    items = catalogue.items
    _, first, which = np.unique(items.title_keys, return_index=True, return_inverse=True)
    copied = np.where(items.is_titled, first[which], np.arange(len(items)))
    return {
        **{name: getattr(items, name) for name in (*_IN_ALL_FORMATS, *_SINCE_FORMAT_2)},
        "opens": items.valid_from,
        "closes": items.valid_until,
        "sorted_opens": np.sort(items.valid_from),
        "titles": copied.astype(np.int32),  # The first row with the same title.
        "title_words": catalogue.title_words,
        "nearest_titles": catalogue.nearest_titles,
        **items.attributes.arrays(),
        **_count_arrays(catalogue.counts),
        **ledger_arrays(catalogue.ledger),
    }


def _count_arrays(counts: Counts) -> NamedArrays:
    return {"counted_until": np.array(counts.until), **counts.arrays}
