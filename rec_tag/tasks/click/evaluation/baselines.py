"""Lists that need no training. They read the same counts as the model."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rec_tag.data.clicks.kinds import DISLIKE
from rec_tag.data.clicks.ragged import PAD, RaggedArray
from rec_tag.data.read_options import Seen
from rec_tag.metrics.replay import TOP_K
from rec_tag.tasks.click.catalogue.counts import Counts
from rec_tag.tasks.click.catalogue.items import Items
from rec_tag.tasks.click.evaluation.requests import Requests
from rec_tag.tasks.click.signals.history import CLICKS_READ, RECENT_VIEWS
from rec_tag.tasks.click.signals.trending import CLICKS, HALF_LIFE_HOURS

OF_ALL_USERS = ("newest first", "trending", "most popular", "item-kNN")
OF_OWN_ITEMS = ("own most frequent", "own latest")
PART = 1000  # So many requests are answered together.
TIE_HOURS = 720  # Of a user's equally frequent items, the one with this trend comes first.


def baseline_names(seen: Seen) -> tuple[str, ...]:
    return OF_ALL_USERS * (seen != "only") + OF_OWN_ITEMS * (seen != "exclude")


@dataclass(frozen=True)
class Baselines:
    """Each list is rows [requests, top_k]; PAD fills a short one."""

    items: Items
    counts: Counts
    requests: Requests
    seen: Seen
    top_k: int = TOP_K

    def lists(self, trending_hours: float) -> dict[str, np.ndarray]:
        """By the baseline's name."""
        parts = np.array_split(np.arange(len(self.requests)), len(self.requests) // PART + 1)
        found = [
            replace(self, requests=self.requests.take(p))._lists(trending_hours) for p in parts
        ]
        return {name: np.concatenate([part[name] for part in found]) for name in found[0]}

    def _lists(self, trending_hours: float) -> dict[str, np.ndarray]:
        popular = self.trending(np.inf)
        near = self._item_knn(popular)
        lists = [
            self._best(np.zeros(len(self.items))),
            self.trending(trending_hours),
            popular,
            near,
        ]
        named = dict(zip(OF_ALL_USERS, lists, strict=True))
        if self.seen != "exclude":
            named |= zip(OF_OWN_ITEMS, self._own_items(popular, near), strict=True)
        return {name: named[name] for name in baseline_names(self.seen)}

    def trending(self, hours: float) -> np.ndarray:
        return self._best(self.counts["decayed"][CLICKS, HALF_LIFE_HOURS.index(hours)])

    @cached_property
    def _events(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each request's clicked items, and its disliked ones."""
        histories, events = self.requests.history, []
        for start, stop in zip(histories.items.starts, histories.items.stops, strict=True):
            items, disliked = (
                histories.items.values[start:stop],
                histories.kinds[start:stop] == DISLIKE,
            )
            events.append((items[~disliked], items[disliked]))
        return events

    @cached_property
    def _blocked(self) -> list[set[int]]:
        with_clicks = self.seen == "exclude"
        return [
            {*disliked.tolist(), *clicks.tolist() * with_clicks}
            for clicks, disliked in self._events
        ]

    def _best(self, scores: np.ndarray) -> np.ndarray:
        """Of equal scores, the newer item comes first."""
        items, times = self.items, self.requests.times
        if not len(times):
            return self._listed([])
        # One search serves all the requests, and goes deep enough for whatever one may lose.
        rows = np.flatnonzero((items.valid_from <= times.max()) & (times.min() < items.valid_until))
        sometimes = np.sum(
            ~items.available(times.min(), rows) | ~items.available(times.max(), rows)
        )
        count = self.top_k + sometimes + max(map(len, self._blocked))
        keys = -(scores + (scores.astype(float) * 1e-9 + 1e-60) * items.newness)
        if len(rows) > count:
            rows = rows[np.argpartition(keys[rows], count)[:count]]
        rows = rows[np.argsort(keys[rows])]
        return self._listed(
            rows[items.available(time, rows)][: self.top_k + len(blocked)].tolist()
            for time, blocked in zip(times, self._blocked, strict=True)
        )

    def _item_knn(self, popular: np.ndarray) -> np.ndarray:
        """By co-visit cosines with the latest clicks, which weigh more; then the most popular."""
        factors, pairs = (
            1 / np.sqrt(1 + self.counts["decayed"][CLICKS, -1]),
            self.counts["covisits"],
        )

        def ranked(row: int) -> list[int]:
            clicks = self._events[row][0][-CLICKS_READ:]
            weights = RECENT_VIEWS["recent"] ** np.arange(len(clicks))[::-1] * factors[clicks]
            entries = RaggedArray(pairs.indices, pairs.indptr[clicks], pairs.indptr[clicks + 1])
            found, which = np.unique(entries.flat(), return_inverse=True)
            values = pairs.data[entries.positions()] * np.repeat(weights, entries.lengths)
            best = found[np.argsort(-np.bincount(which, values) * factors[found], kind="stable")]
            return [*self._available(row, best), *popular[row].tolist()]

        return self._listed(map(ranked, range(len(self.requests))))

    def _own_items(self, popular: np.ndarray, near: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The most frequent and then `popular`; and the latest and then `near`."""
        trends = self.counts["decayed"][CLICKS, HALF_LIFE_HOURS.index(TIE_HOURS)]

        def by_frequency(own: list[int]) -> list[int]:
            items, counts = np.unique(np.array(own, int), return_counts=True)
            return items[np.lexsort((-trends[items], -counts))].tolist()

        latest = [
            self._available(row, clicks[::-1]) for row, (clicks, _) in enumerate(self._events)
        ]
        frequent = [*map(by_frequency, latest)]
        if self.seen == "only":
            return self._listed(frequent), self._listed(latest)
        return (
            self._listed(own + rest for own, rest in zip(frequent, popular.tolist(), strict=True)),
            self._listed(own + rest for own, rest in zip(latest, near.tolist(), strict=True)),
        )

    def _available(self, row: int, items: np.ndarray) -> list[int]:
        return items[self.items.available(self.requests.times[row], items)].tolist()

    def _listed(self, rankings: Iterable[list[int]]) -> np.ndarray:
        lists = np.full((len(self.requests), self.top_k), PAD)
        for row, (ranked, blocked) in enumerate(zip(rankings, self._blocked, strict=True)):
            allowed = [item for item in dict.fromkeys(ranked) if item not in blocked][: self.top_k]
            lists[row, : len(allowed)] = allowed
        return lists
