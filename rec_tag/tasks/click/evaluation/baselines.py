"""Lists that need no training. They read the same counts as the model."""

from __future__ import annotations

import numpy as np

from rec_tag.data.clicks.ragged import PAD, RaggedArray
from rec_tag.metrics.replay import TOP_K
from rec_tag.tasks.click.catalogue.counts import Counts
from rec_tag.tasks.click.catalogue.items import Items
from rec_tag.tasks.click.evaluation.requests import Requests
from rec_tag.tasks.click.signals.history import CLICKS_READ, RECENT, VIEW_WEIGHTS
from rec_tag.tasks.click.signals.trending import CLICKS, HALF_LIFE_HOURS

BASELINES = ("newest first", "trending", "most popular", "item-kNN")


def baseline_lists(
    items: Items, counts: Counts, requests: Requests, trending_hours: float
) -> dict[str, np.ndarray]:
    """Rows [requests, TOP_K] by the baseline's name; PAD fills a short list."""
    newest = _best_unread(items, np.zeros(len(items)), requests)
    trending, popular = (
        trending_lists(items, counts, requests, h) for h in (trending_hours, np.inf)
    )
    lists = newest, trending, popular, _item_knn(items, counts, requests, popular)
    return dict(zip(BASELINES, lists, strict=True))


def trending_lists(items: Items, counts: Counts, requests: Requests, hours: float) -> np.ndarray:
    return _best_unread(items, counts["decayed"][CLICKS, HALF_LIFE_HOURS.index(hours)], requests)


def _best_unread(items: Items, scores: np.ndarray, requests: Requests) -> np.ndarray:
    """Of equal scores, the newer item comes first."""
    order = np.lexsort((-items.valid_from, -scores))
    lists, times = np.full((len(requests), TOP_K), PAD), requests.times
    for row, time in enumerate(times):
        if not row or time != times[row - 1]:
            available = order[items.available(time)[order]]
        history = requests.history[row].tolist()
        _fill(lists[row], available[: TOP_K + len(history)].tolist(), history)
    return lists


def _item_knn(items: Items, counts: Counts, requests: Requests, popular: np.ndarray) -> np.ndarray:
    """By co-visit cosines with the latest clicks, which weigh more; then the most popular."""
    factors, pairs = 1 / np.sqrt(1 + counts["decayed"][CLICKS, -1]), counts["covisits"]
    lists = np.full((len(requests), TOP_K), PAD)
    for row, time in enumerate(requests.times):
        history = requests.history[row]
        clicks = history[-CLICKS_READ:]
        weights = VIEW_WEIGHTS[CLICKS_READ - len(clicks) :, RECENT] * factors[clicks]
        entries = RaggedArray(pairs.indices, pairs.indptr[clicks], pairs.indptr[clicks + 1])
        found, which = np.unique(entries.flat(), return_inverse=True)
        values = pairs.data[entries.positions()] * np.repeat(weights, entries.lengths)
        best = found[np.argsort(-np.bincount(which, values) * factors[found], kind="stable")]
        ranked = [*best[items.available(time, best)].tolist(), *popular[row].tolist()]
        _fill(lists[row], list(dict.fromkeys(ranked)), history.tolist())
    return lists


def _fill(target: np.ndarray, ranked: list[int], history: list[int]) -> None:
    read = set(history)
    unread = [item for item in ranked if item not in read][:TOP_K]
    target[: len(unread)] = unread
