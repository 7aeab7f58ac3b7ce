"""Sampled non-clicks for a log of clicks alone: dated items, and others that were seen lately."""

import heapq
import random
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from rec_tag.data.clicks.availability import has_titles
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.ragged import RaggedArray
from rec_tag.progress import track

# Recent means either of these, so that a quiet site has recent items too.
RECENT_SECONDS = 2 * 24 * 3600
RECENT_IMPRESSIONS = 200
SAMPLED_NEGATIVES = 20
MAX_IMPRESSIONS = 500_000  # In a longer log, the earlier clicks serve as histories and counts only.
MAX_WITHOUT_TITLES = 200_000  # No net learns from those, so they only make up the validation data.


def holds_only_clicks(impressions: ClickLog) -> bool:
    return not impressions.count(0).any() and bool(impressions.count(1).any())


def with_sampled_negatives(impressions: ClickLog) -> ClickLog:
    """Add, beside each impression's clicks, other items that a list could have held then.

    An impression's draw depends on nothing that happened after it.
    """
    most = MAX_IMPRESSIONS if has_titles(impressions.items) else MAX_WITHOUT_TITLES
    order = np.argsort(impressions.times, kind="stable")[-most:]
    pool, rng = _ItemPool(impressions.items), random.Random(0)
    labelled = impressions.labelled() & (impressions.users != "")
    unread_only = impressions.seen == "exclude"
    negatives = np.full((len(order), SAMPLED_NEGATIVES), -1, np.int32)
    # Plain lists and sets, since numpy is slow on rows this short.
    for turn, row in enumerate(track(order.tolist(), "Sampling negatives")):
        clicks = impressions.candidates[row].tolist()
        pool.advance(impressions.times[row])
        if labelled[row]:
            history = impressions.history[row][-1000:].tolist() if unread_only else ()
            read = {*history, *clicks}
            draws = rng.sample(pool.rows, min(len(pool.rows), 2 * SAMPLED_NEGATIVES))
            unread = [item for item in draws if item not in read][:SAMPLED_NEGATIVES]
            negatives[turn, : len(unread)] = unread
        pool.see(clicks, impressions.times[row])

    drawn = negatives >= 0
    owners = np.r_[
        np.repeat(np.arange(len(impressions)), impressions.candidates.lengths),
        order[np.nonzero(drawn)[0]],
    ]
    by_owner, lengths = (
        np.argsort(owners, kind="stable"),
        np.bincount(owners, minlength=len(impressions)),
    )
    candidates = np.r_[impressions.candidates.flat(), negatives[drawn]][by_owner]
    clicked = np.r_[impressions.clicked.flat(), np.zeros(drawn.sum(), np.int8)][by_owner]
    return replace(
        impressions,
        candidates=RaggedArray.of_lengths(candidates, lengths),
        clicked=RaggedArray.of_lengths(clicked, lengths),
        sampled_negatives=SAMPLED_NEGATIVES,
    )


class _ItemPool:
    """The items to sample from as time moves forward, in a list."""

    def __init__(self, items: pd.DataFrame) -> None:
        self.rows: list[int] = []
        self._place: dict[int, int] = {}
        self._undated = items["published"].isna().tolist()
        self._expires = items["expires"].fillna(np.inf).tolist()
        self._unpublished = sorted(_pairs(items["published"]), reverse=True)
        self._expiring = sorted(_pairs(items["expires"]))
        self._sightings = 0
        self._last_seen: OrderedDict[int, tuple[float, int]] = OrderedDict()  # Oldest first.

    def advance(self, now: float) -> None:
        while self._unpublished and self._unpublished[-1][0] <= now:
            self._add(self._unpublished.pop()[1], now)
        while self._expiring and self._expiring[0][0] <= now:
            self._remove(heapq.heappop(self._expiring)[1])
        while self._last_seen:
            row, (time, sighting) = next(iter(self._last_seen.items()))
            if now - time <= RECENT_SECONDS or self._sightings - sighting < RECENT_IMPRESSIONS:
                break
            del self._last_seen[row]
            self._remove(row)

    def see(self, rows: Iterable[int], now: float) -> None:
        self._sightings += 1
        for row in rows:
            if self._undated[row]:
                self._last_seen.pop(row, None)
                self._last_seen[row] = (now, self._sightings)
                self._add(row, now)

    def _add(self, row: int, now: float) -> None:
        if row not in self._place and now < self._expires[row]:
            self._place[row] = len(self.rows)
            self.rows.append(row)

    def _remove(self, row: int) -> None:
        if (place := self._place.pop(row, None)) is not None and (last := self.rows.pop()) != row:
            self.rows[place] = last
            self._place[last] = place


def _pairs(times: pd.Series) -> list[tuple[float, int]]:
    return [(time, row) for row, time in times.dropna().items()]
