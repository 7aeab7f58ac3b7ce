"""Bringing a trained model's catalogue up to date."""

from __future__ import annotations

import time
from dataclasses import replace

import numpy as np
import pandas as pd

from rec_tag.data.clicks.availability import has_titles
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.ragged import PAD
from rec_tag.errors import DataError
from rec_tag.lazy import tf
from rec_tag.progress import logger, track
from rec_tag.tasks.click.catalogue import counting, state, storage
from rec_tag.tasks.click.catalogue.items import Catalogue, Items, content_keys
from rec_tag.tasks.click.recipe import ClickService, setup_of
from rec_tag.tasks.click.scorer import ITEMS_PER_CALL, text_tensors


def refresh(
    service: ClickService,
    table: pd.DataFrame | None,
    clicks: ClickLog | None,
    append: bool,
    force: bool,
) -> counting.Tally:
    """List the items of `table`, and then count the events of `clicks`: both, or neither."""
    tally: counting.Tally = {}
    if table is not None:
        listed = listed_items(service, table)
    with service.lock:
        old = new = storage.read_catalogue(service.state)
        now = time.time()
        if table is not None:
            new = _listing(old, listed, table, append, now)
            if not force:
                _require_most_to_stay(old.items, new.items, now)
        if clicks is not None:
            new, tally = counting.count(new, clicks, now)
        storage.write_catalogue(service.state, new)
    logger.info(describe_availability(new.items, now))
    return tally


def listed_items(service: ClickService, table: pd.DataFrame) -> Items:
    return Items.of(table, item_vectors(service, table), setup_of(service).attributes)


def item_vectors(service: ClickService, table: pd.DataFrame) -> np.ndarray:
    """What `encode` gives, as the catalogue stores it. It has that for each text it holds.

    The items of a table with no titles are found by their ids.
    """
    with service.lock:
        known = pd.Series(service.state["contents"].numpy()).drop_duplicates()
        rows = pd.Index(known).get_indexer(content_keys(table))
        rows = np.where(rows == PAD, PAD, known.index[rows])
        if "item" in table and not has_titles(table):
            rows = state.find(service.state, tf.constant(table["item"].tolist(), tf.string)).numpy()
        vectors = state.view(service.state["vectors"])[rows]
    new = np.flatnonzero(rows < 0)
    for start in track(range(0, len(new), ITEMS_PER_CALL), "Encoding items"):
        batch = new[start : start + ITEMS_PER_CALL]
        vectors[batch] = service.signatures["encode"](**text_tensors(table.iloc[batch]))["vectors"]
    return vectors


def describe_availability(items: Items, now: float) -> str:
    available, expired = items.available(now), items.valid_until <= now
    waiting = ~available & ~expired
    causes = {
        "expired or withdrawn": expired,
        "scheduled": waiting & (items.valid_from < np.inf),
        "drafts with no date or no title": waiting & (items.published == np.inf),
        "undated and without events": waiting
        & (items.first_seen == np.inf)
        & np.isnan(items.published),
    }
    others = [f"{rows.sum():,} {cause}" for cause, rows in causes.items() if rows.any()]
    summary = f"{available.sum():,} of {len(items):,} items are available to recommend"
    return f"{summary}. The others: {', '.join(others)}." if others else f"{summary}."


def _listing(
    catalogue: Catalogue, listed: Items, table: pd.DataFrame, append: bool, now: float
) -> Catalogue:
    """Each change is dated, so that a training that runs meanwhile can take it over."""
    if append or not table.attrs["dated"]:  # An undated item is then available from now.
        listed = replace(listed, first_seen=np.full(len(listed), now))
    new = catalogue.listing(listed, table, append)
    items, old, rows = new.items, catalogue.items, catalogue.items.rows_of(new.items.keys)
    changed = (rows == PAD) | items.attributes.differs_from(old.attributes[rows])
    for name in ("contents", "valid_from", "valid_until"):
        changed |= getattr(items, name) != getattr(old, name)[rows]
    return replace(new, items=replace(items, revised=np.where(changed, now, old.revised[rows])))


def _require_most_to_stay(old: Items, new: Items, now: float) -> None:
    """A truncated or misread file would leave the site with little to recommend."""
    before, after = old.available(now).sum(), new.available(now).sum()
    stayed = new.available(now, np.searchsorted(new.keys, old.keys[old.available(now)])).sum()
    if 2 * stayed < before:
        raise DataError(
            f"This refresh would withdraw {before - stayed:,} of the {before:,} available items, "
            f"and leave {after:,}. Nothing was changed. To add items and keep the others, use "
            "--append. If the file is the whole catalogue, use --force."
        )
