"""Lists that need no training. They read the same counts as the model."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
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
    def _clicks(self) -> list[np.ndarray]:
        histories = self.requests.history
        return [
            histories.items[row][histories.kinds[start:stop] != DISLIKE]
            for row, (start, stop) in enumerate(
                zip(histories.items.starts, histories.items.stops, strict=True)
            )
        ]

    @cached_property
    def _blocked(self) -> list[set[int]]:
        histories = self.requests.history
        if self.seen == "exclude":
            return [set(histories.items[row].tolist()) for row in range(len(histories))]
        disliked = np.where(histories.kinds == DISLIKE, histories.items.values, PAD)
        spans = zip(histories.items.starts, histories.items.stops, strict=True)
        return [set(disliked[start:stop].tolist()) for start, stop in spans]

    def _best(self, scores: np.ndarray) -> np.ndarray:
        """Of equal scores, the newer item comes first."""
        keys = -(scores + (scores.astype(float) * 1e-9 + 1e-60) * self.items.newness)
        count, ranked = self.top_k + max(map(len, self._blocked), default=0), {}
        for time in np.unique(self.requests.times):
            rows = np.flatnonzero(self.items.available(time))
            if len(rows) > count:
                rows = rows[np.argpartition(keys[rows], count)[:count]]
            ranked[time] = rows[np.argsort(keys[rows])].tolist()
        return self._listed(ranked[time] for time in self.requests.times)

    def _item_knn(self, popular: np.ndarray) -> np.ndarray:
        """By co-visit cosines with the latest clicks, which weigh more; then the most popular."""
        factors, pairs = (
            1 / np.sqrt(1 + self.counts["decayed"][CLICKS, -1]),
            self.counts["covisits"],
        )

        def ranked(row: int) -> list[int]:
            clicks = self._clicks[row][-CLICKS_READ:]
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

        latest = [self._available(row, clicks[::-1]) for row, clicks in enumerate(self._clicks)]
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
