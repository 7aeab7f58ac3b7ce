"""Counting each click of a log once, however the log is cut into files and whatever its clocks."""

from dataclasses import replace

import numpy as np

from rec_tag.data.clicks import outliers
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.durations import DAY, HOUR, format_time
from rec_tag.data.clicks.kinds import DISLIKE
from rec_tag.data.clicks.logged import LoggedClicks
from rec_tag.data.clicks.ragged import PAD
from rec_tag.errors import DataError
from rec_tag.progress import logger
from rec_tag.tasks.click.catalogue.counts import Counts
from rec_tag.tasks.click.catalogue.events import Events, NewRows
from rec_tag.tasks.click.catalogue.items import Catalogue
from rec_tag.tasks.click.catalogue.ledger import Ledger

type Tally = dict[str, int]  # The rows of a table: "counted", and each of the REASONS.

CLOCK_TOLERANCE = 300.0  # Seconds by which a row may be ahead, and still keep its time.
REASONS = {
    "counted_before": "were in an earlier refresh or the training",
    "repeats": "repeat a user's click",
    "not_clicks": "are not clicks",
    "unknown_items": "are on unknown items",
    "bots": "are by bots",
    "in_future": "are dated in the future",
    "too_old": "are too old to be told from counted ones",
}


def count_training_log(catalogue: Catalogue, clicks: ClickLog, now: float) -> Catalogue:
    """With the counts of this log alone, which has no outliers any more."""
    events = _no_later_than_now(catalogue.events(clicks), now, -np.inf)
    counts = Counts.empty(len(catalogue.items)).adding(events).fitted(events)
    rows = item_rows(catalogue, clicks.logged)
    keys, times = catalogue.items.keys[rows[rows != PAD]], clicks.logged.times[rows != PAD]
    ledger = Ledger.empty().with_older(keys, times).trimmed(counts.until)
    ledger = replace(ledger, impressions=len(events.shown_times))
    return replace(catalogue.seeing(clicks), counts=counts, ledger=ledger)


def count(catalogue: Catalogue, log: ClickLog, now: float) -> tuple[Catalogue, Tally]:
    """Count `log` afresh if it has all that was counted before; otherwise add its new clicks.

    Only a fresh count can know which clicks are a user's first, and all their co-visits.
    """
    counts, ledger, logged = catalogue.counts, catalogue.ledger, log.logged
    _require_possible_times(log, counts.until, now)
    rows = item_rows(catalogue, logged)
    keys, known = catalogue.items.keys[rows], rows != PAD
    listed = np.zeros(len(logged), bool)
    listed[known] = ledger.has(keys[known], logged.times[known])
    # An export of the clicks alone has every click too, but it is not the log.
    is_whole = bool(listed.sum() == len(ledger) and (log.count(0) > 0).sum() >= ledger.impressions)

    older = known & ledger.is_older(logged.times)
    in_future = logged.times > outliers.last_believable_time(log)
    new = known & ~listed & ~older & ~in_future
    clicks = outliers.without_outliers(log)
    events = catalogue.events(clicks, None if is_whole else NewRows(new, logged.places[new]))
    if is_whole:
        counts = counts.uncounted()
        ledger = ledger.with_older(keys[older], logged.times[older])
        ledger = replace(ledger, impressions=len(events.shown_times))
    counts = counts.adding(_no_later_than_now(events, now, counts.until))
    counted = np.isin(logged.places, events.places)
    ledger = ledger.plus(keys[new], logged.times[new], np.where(counted[new], now, -np.inf))
    ledger = ledger.trimmed(counts.until)

    by_people, is_dislike = np.zeros((2, len(logged)), bool)
    by_people[clicks.interactions.logged_rows] = True
    is_dislike[log.interactions.logged_rows[log.interactions.kinds == DISLIKE]] = True
    tally = _tally(
        logged,
        counted=counted,
        not_clicks=is_dislike,
        unknown_items=~known,
        too_old=older & (not is_whole),
        counted_before=listed & (not is_whole),
        in_future=in_future,
        bots=~by_people,
    )
    if is_whole:
        tally["counted_before"] = min(catalogue.counts.clicks, tally["counted"])
        tally["counted"] -= tally["counted_before"]
    logger.info(_describe(tally, log.source, is_whole, counts.until))
    _warn_of_lost_clicks(catalogue, logged, tally, ~known, is_whole)
    return replace(catalogue.seeing(clicks), counts=counts, ledger=ledger), tally


def item_rows(catalogue: Catalogue, logged: LoggedClicks) -> np.ndarray:
    return catalogue.items.find(logged.items.categories)[logged.items.codes]


def _require_possible_times(log: ClickLog, until: float, now: float) -> None:
    """If all the times are far ahead, they were misread."""
    if len(log) and until <= now + DAY < log.times.min():
        raise DataError(
            f"The events of {log.source} start at {format_time(log.times.min())}, which is in the "
            "future. Correct their times, or say how they are written with --time-format."
        )


def _no_later_than_now(events: Events, now: float, until: float) -> Events:
    """A row that is dated ahead counts as the latest one, or it would age all the counts."""
    times, limit = events.times, max(now, until) + CLOCK_TOLERANCE
    if events.end <= limit:
        return events
    if (until if np.isfinite(until) or not len(times) else np.median(times)) > now + DAY:
        return events  # The whole log is set in the future, as a simulation may be.
    believable = times[times <= limit]
    latest = max(until, believable[-1] if len(believable) else now)
    logger.info(
        f"{len(times) - len(believable):,} clicks are dated ahead of this machine's clock, and "
        f"count as made at {format_time(latest)}."
    )
    return events.no_later_than(latest)


def _tally(logged: LoggedClicks, **masks: np.ndarray) -> Tally:
    """Each click goes to the first mask that holds it, or else is a repeat."""
    tally, left = {}, np.ones(len(logged), bool)
    for name, mask in masks.items():
        tally[name] = int((left & mask).sum())
        left &= ~mask
    tally["repeats"] = int(left.sum()) + logged.copies
    tally["not_clicks"] += logged.rows - len(logged) - logged.copies
    return {name: tally[name] for name in ("counted", *REASONS)}


def _describe(tally: Tally, source: str, is_whole: bool, until: float) -> str:
    others = [f"{tally[name]:,} {reason}" for name, reason in REASONS.items() if tally[name]]
    sentences = [
        f"Counted {tally['counted']:,} of the {sum(tally.values()):,} rows of {source}.",
        f"Of the others, {', '.join(others)}." if others else "",
        "It is the whole log, so all its events were counted afresh." if is_whole else "",
        f"The counts end at {format_time(until)}.",
    ]
    return " ".join(filter(None, sentences))


def _warn_of_lost_clicks(
    before: Catalogue, logged: LoggedClicks, tally: Tally, unknown: np.ndarray, is_whole: bool
) -> None:
    if len(lately := np.flatnonzero(unknown & (logged.times > before.counts.until))):
        logger.warning(
            f"{len(lately):,} new clicks are on items that the model doesn't know, such as "
            f"{logged.items[lately[0]][:60]!r}, and are not counted. Give --items with --events "
            "to add such items."
        )
    if tally["too_old"]:
        logger.warning(
            f"{tally['too_old']:,} clicks are from before {format_time(before.ledger.since)}, and "
            "were taken for counted ones. If some of them are new, give the whole log."
        )
    if tally["counted_before"] and not is_whole and not (logged.times % HOUR).any():
        logger.warning(
            f"{tally['counted_before']:,} clicks have the item and time of counted ones. With "
            "times in whole days or hours, new clicks may be among them. Give the whole log."
        )
