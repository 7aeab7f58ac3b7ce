"""What a new model takes over from the live one, so that a training undoes no refresh.

The training's files have the last word on what refreshes did before it read them.
"""

from dataclasses import replace

import numpy as np

from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import sklearn
from rec_tag.progress import logger
from rec_tag.tasks.click.catalogue import storage
from rec_tag.tasks.click.catalogue.events import Events
from rec_tag.tasks.click.catalogue.items import Catalogue, Items
from rec_tag.tasks.click.catalogue.refresh import describe_availability
from rec_tag.tasks.click.recipe import ClickService, setup_of

MIN_SHARED = 0.1  # Of the smaller catalogue. With less in common, equal ids are a coincidence.
MAX_PAIRS = 5000  # The items from which the map between two models' vectors is fitted.


def inherit(service: ClickService, live: ClickService, started: float, now: float) -> None:
    """`started` is when the training of `service` began to read its data."""
    with service.lock, live.lock:
        trained, old = storage.read_catalogue(service.state), storage.read_catalogue(live.state)
        attributes = (setup_of(each).attributes for each in (live, service))
        old = replace(
            old, items=replace(old.items, attributes=old.items.attributes.renumbered(*attributes))
        )
        same = _same_items(trained.items, old.items)
        if len(same[0]) <= MIN_SHARED * min(len(trained.items), len(old.items)):
            logger.warning(
                "Hardly any item has the same id and title as in the live version, so nothing "
                "that refreshes changed there is kept. Refresh the new version with today's items."
            )
            return
        new = _with_missing_items(_with_attributes(trained, old, started), old, same, started, now)
        new = replace(new, items=_with_availability(new.items, old.items, started, now))
        new = _with_missing_clicks(new, old, started)
        storage.write_catalogue(service.state, new)
    _describe(trained, new, old, now)


def _same_items(new: Items, old: Items) -> tuple[np.ndarray, np.ndarray]:
    """The rows, in each, of the items that have the same id and title in both."""
    _, ours, theirs = np.intersect1d(new.keys, old.keys, assume_unique=True, return_indices=True)
    same = new.title_keys[ours] == old.title_keys[theirs]
    same |= new.contents[ours] == old.contents[theirs]  # Format 1 has only these.
    return ours[same], theirs[same]


def _with_attributes(new: Catalogue, old: Catalogue, started: float) -> Catalogue:
    """With the stock, prices and so on of the items that a refresh changed meanwhile."""
    rows = np.where(old.items.revised >= started, new.items.rows_of(old.items.keys), PAD)
    attributes = new.items.attributes.updated(rows, old.items.attributes).shared()
    return replace(new, items=replace(new.items, attributes=attributes))


def _with_missing_items(
    new: Catalogue, old: Catalogue, same: tuple[np.ndarray, np.ndarray], started: float, now: float
) -> Catalogue:
    """With the items that only refreshes have listed, and the texts that one changed meanwhile."""
    items, rows = old.items, new.items.rows_of(old.items.keys)
    lately = items.revised >= started
    missing = (rows == PAD) & (items.added | lately) & (items.valid_until > now)
    edited = (rows != PAD) & lately & (items.contents != new.items.contents[rows])
    if not len(chosen := np.flatnonzero(missing | edited)):
        return new
    kept = items.take(chosen)
    kept = replace(
        kept,
        vectors=_translated(kept.vectors, items, new.items, same),
        contents=np.zeros_like(kept.contents),  # So that the next refresh encodes their texts.
        title_keys=np.where(kept.title_keys == 0, kept.keys, kept.title_keys),  # For format 1.
        learned=np.zeros_like(kept.learned),
        added=missing[chosen],
    )
    return new.with_items(kept, old.title_words[chosen])


def _translated(
    vectors: np.ndarray, old: Items, new: Items, same: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    """A model stores no texts to encode again, so this regresses new vectors on old ones."""
    ours, theirs = (rows[:MAX_PAIRS] for rows in same)
    ridge = sklearn.linear_model.RidgeCV(np.logspace(-4, 1, 6))
    ridge.fit(old.vectors[theirs].astype(float), new.vectors[ours].astype(float))
    has_title = vectors.any(axis=1, keepdims=True)
    return (ridge.predict(vectors.astype(float)) * has_title).astype(new.vectors.dtype)


def _with_availability(new: Items, old: Items, started: float, now: float) -> Items:
    rows = old.rows_of(new.keys)
    known, lately = rows != PAD, (rows != PAD) & (old.revised[rows] >= started)
    published, valid_from, valid_until = (
        times[rows] for times in (old.published, old.valid_from, old.valid_until)
    )
    withdrawn = valid_until <= now
    return replace(
        new,
        published=np.where(lately & ~np.isnan(published), published, new.published),
        first_seen=np.minimum(new.first_seen, np.where(known & ~withdrawn, valid_from, np.inf)),
        valid_until=np.where(lately & (valid_until < np.inf), valid_until, new.valid_until),
        revised=np.where(lately, old.revised[rows], new.revised),
        unlisted=~known | old.unlisted[rows] | (withdrawn & (valid_from < np.inf)),
    )


def _with_missing_clicks(new: Catalogue, old: Catalogue, started: float) -> Catalogue:
    """With the clicks that refreshes counted during the training, and that its log lacked."""
    ledger, rows = old.ledger, new.items.rows_of(old.ledger.keys)
    missing = (ledger.counted_at >= started) & (rows != PAD) & ~new.ledger.is_older(ledger.times)
    if missing.any():
        missing &= ~new.ledger.has(ledger.keys, ledger.times)
    if not missing.any():
        return new
    events = Events.of_clicks(np.minimum(ledger.times[missing], old.counts.until), rows[missing])
    theirs = old.counts.moved(new.items.rows_of(old.items.keys), len(new.items))
    counts = new.counts.merged(theirs, events)
    ledger = new.ledger.plus(
        ledger.keys[missing], ledger.times[missing], ledger.counted_at[missing]
    )
    return replace(new, counts=counts, ledger=ledger.trimmed(counts.until))


def _describe(trained: Catalogue, new: Catalogue, old: Catalogue, now: float) -> None:
    available = new.items.available(now)
    before = np.isin(new.items.keys, trained.items.keys[trained.items.available(now)])
    taken = {
        "available items": np.sum(available & ~before),
        "withdrawals": np.sum(before & ~available),
        "clicks": len(new.ledger) - len(trained.ledger),
    }
    if said := [f"{count:,} {what}" for what, count in taken.items() if count]:
        summary = describe_availability(new.items, now)
        logger.info(f"Kept from the live version: {', '.join(said)}. {summary}")
    withdrawn = np.isin(new.items.keys, old.items.keys[old.items.valid_until == -np.inf])
    if back := np.sum(available & withdrawn):
        logger.warning(
            f"{back:,} items that a refresh withdrew before this training are in its table of "
            "items, so they are available again. To keep them out, give them an `expires` time."
        )
