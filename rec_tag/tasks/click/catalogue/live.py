"""A refresh in small steps, from a store's items and events. Each step gives a new Catalogue."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from rec_tag.data.clicks.click_log import TEXT_FIELDS, ClickLog
from rec_tag.data.clicks.columns import ClickSchema
from rec_tag.data.clicks.ragged import PAD
from rec_tag.data.clicks.stored import fields_table, items_table
from rec_tag.data.read_options import ReadOptions
from rec_tag.store.rows import Item
from rec_tag.tasks.click.catalogue import counting
from rec_tag.tasks.click.catalogue.attributes import ItemAttributes
from rec_tag.tasks.click.catalogue.events import NewRows
from rec_tag.tasks.click.catalogue.items import Catalogue, Items
from rec_tag.tasks.click.catalogue.refresh import listed_items
from rec_tag.tasks.click.recipe import ClickService, setup_of


def with_items(
    service: ClickService, saved: Items, catalogue: Catalogue, stored: Mapping[str, Item]
) -> Catalogue:
    """With all of a store's items. `saved` are those of the version as it was loaded.

    In a table each item has every column. Here an item keeps what it was never given.
    """
    fields = fields_table(stored)
    table = items_table(fields, ClickSchema.of(ReadOptions(), service.metadata["columns"]))
    texts = table[["item", *TEXT_FIELDS]].assign(published=np.nan, expires=np.nan)
    texts.attrs = {}
    old, has_title = catalogue.items, texts["title"] != ""
    for part in (texts[has_title], texts[~has_title & (old.find(texts["item"]) == PAD)]):
        if len(part := part.reset_index(drop=True)):
            catalogue = catalogue.listing(listed_items(service, part), part, append=True)

    rows = catalogue.items.find(table["item"])
    attributes, known = catalogue.items.attributes, setup_of(service).attributes
    for attribute in known:
        if attribute.name in fields:
            given = fields[attribute.name].notna().to_numpy()
            new = ItemAttributes.of(table.loc[given, [attribute.column]], known)
            attributes = attributes.updated(rows[given], new)
    times = _times(saved, old, catalogue.items, rows, stored)
    items = replace(catalogue.items, attributes=attributes.shared(), **times)
    return replace(catalogue, items=items)


def recounted(saved: Catalogue, catalogue: Catalogue, log: ClickLog | None) -> Catalogue:
    """With the counts that a refresh of the `saved` version with this log, or none, would give."""
    counts = saved.counts.moved(catalogue.items.rows_of(saved.items.keys), len(catalogue.items))
    counted = replace(catalogue, counts=counts)
    if log is not None:
        counted, _ = counting.count(counted, log, time.time())
    return replace(counted, ledger=saved.ledger)


def with_new_clicks(catalogue: Catalogue, log: ClickLog, is_new: np.ndarray) -> Catalogue:
    """With those of `log.logged` counted. The others are the same users' earlier events.

    The ledger stays the saved version's, and tells which clicks that has counted already.
    """
    logged, ledger, counts = log.logged, catalogue.ledger, catalogue.counts
    is_new = is_new & ~ledger.is_older(logged.times)
    rows = counting.item_rows(catalogue, logged)
    is_new[is_new.copy()] = ~ledger.has(catalogue.items.keys[rows[is_new]], logged.times[is_new])
    events = catalogue.events(log, NewRows(is_new, logged.places[is_new]))
    if events.end > (latest := max(time.time(), counts.until)) + counting.CLOCK_TOLERANCE:
        events = events.no_later_than(latest)
    return replace(catalogue.seeing(log), counts=counts.adding(events))


def _times(
    saved: Items, old: Items, new: Items, rows: np.ndarray, stored: Mapping[str, Item]
) -> dict[str, np.ndarray]:
    """For `new`, in which the `stored` items have these `rows`.

    They come from the store and not from the clock, so that all servers agree.
    """

    def field(name: str) -> tuple[np.ndarray, np.ndarray]:
        items = [item.fields for item in stored.values()]
        given = np.array([name in fields for fields in items])
        return given, np.array([fields.get(name) for fields in items], float)

    posted, added = pd.DataFrame(
        [[item.posted, item.added] for item in stored.values()], dtype=float
    ).T.to_numpy()
    published, first_seen = new.published.copy(), new.first_seen.copy()
    given, dates = field("published")
    given &= new.is_titled[rows] | ~new.is_titled.any()
    if not np.isnan(dates).all():
        published[rows[given]] = np.nan_to_num(dates[given], nan=np.inf)  # No date is a draft.

    # The back catalogue of the first training waits for its events, unless it is posted.
    before = saved.rows_of(new.keys[rows])
    is_new = (before == PAD) | saved.unlisted[before] | (saved.published[before] == np.inf)
    first_seen[rows] = np.fmin(first_seen[rows], np.where(is_new, added, posted))

    before = old.rows_of(new.keys)
    valid_until = np.where(before == PAD, np.inf, old.valid_until[before])
    given, dates = field("expires")
    given &= (valid_until[rows] > -np.inf) | ~np.isnan(posted)  # Or a refresh has withdrawn it.
    valid_until[rows[given]] = np.nan_to_num(dates[given], nan=np.inf)
    return {"published": published, "first_seen": first_seen, "valid_until": valid_until}
