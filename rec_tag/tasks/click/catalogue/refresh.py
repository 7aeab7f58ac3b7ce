"""Bringing a trained model's catalogue up to date."""

from __future__ import annotations

import time

import numpy as np
import pandas as pd

from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.durations import DAY, format_time
from rec_tag.data.clicks.ragged import PAD
from rec_tag.errors import DataError
from rec_tag.progress import logger, track
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.items import Catalogue, Items, content_keys
from rec_tag.tasks.click.recipe import ClickService
from rec_tag.tasks.click.scorer import ITEMS_PER_CALL, text_tensors


def refresh(
    service: ClickService,
    table: pd.DataFrame | None,
    clicks: ClickLog | None,
    append: bool,
    force: bool,
) -> None:
    """List the items of `table`, and then count the events of `clicks`: both, or neither."""
    now = time.time()
    if table is not None:
        # In a table with no column of dates, a new item is available from now.
        first_seen = np.inf if table.attrs["dated"] else now
        listed = Items.of(table, item_vectors(service, table), first_seen)
    with service.lock:
        old = new = state.read_catalogue(service.state)
        if table is not None:
            new = new.listing(listed, table, append)
        if clicks is not None:
            new = _counting(new, clicks, now)
        if not force:
            _require_most_to_stay(old.items, new.items, now)
        state.write_catalogue(service.state, new)
    logger.info(describe_availability(new.items, now))


def item_vectors(service: ClickService, table: pd.DataFrame) -> np.ndarray:
    """What `encode` gives, as the catalogue stores it. It has that for each text it holds."""
    with service.lock:
        known = pd.Series(service.state["contents"].numpy()).drop_duplicates()
        rows = pd.Index(known).get_indexer(content_keys(table))
        vectors = state.view(service.state["vectors"])[known.index[rows]]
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


def _counting(catalogue: Catalogue, clicks: ClickLog, now: float) -> Catalogue:
    # Every real event until such a time would be taken for one that was counted already.
    if len(clicks) and catalogue.counts.until <= now + DAY < clicks.times.max():
        raise DataError(
            f"{clicks.source} has an event at {format_time(clicks.times.max())}, which is in the "
            "future. Correct its time, or delete the row."
        )
    owners, items = clicks.click_pairs()
    unknown = catalogue.items.find(clicks.items["item"])[items] == PAD
    unknown &= clicks.times[owners] > catalogue.counts.until
    if unknown.any():
        example = clicks.items["item"].iloc[items[unknown][0]]
        logger.warning(
            f"{unknown.sum():,} new clicks are on items that the model doesn't know, such as "
            f"{example[:60]!r}, and are not counted. Give --items with --events to add such items."
        )
    if len(clicks) and clicks.times.min() == catalogue.counts.until:
        logger.warning(
            f"The rows start at {format_time(clicks.times.min())}, where the last refresh ended, "
            "so new clicks of that time can't all be told from counted ones. Give the whole log."
        )
    counted = catalogue.counting(clicks)
    if counted.counts is catalogue.counts:
        logger.info(
            f"No event is later than {format_time(counted.counts.until)}; none was counted."
        )
    else:
        logger.info(f"Counted the events up to {format_time(counted.counts.until)}.")
    return counted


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
