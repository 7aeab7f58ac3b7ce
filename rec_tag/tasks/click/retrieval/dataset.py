"""Training data for the rankers: past requests, described as they would have been at their time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from rec_tag import text
from rec_tag.contracts import Context, Split
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.durations import HOUR
from rec_tag.data.clicks.ragged import PAD
from rec_tag.progress import track
from rec_tag.reranking.dataset import Examples
from rec_tag.tasks.click.catalogue import state, storage
from rec_tag.tasks.click.catalogue.counts import Counts
from rec_tag.tasks.click.catalogue.events import Events
from rec_tag.tasks.click.catalogue.items import Items
from rec_tag.tasks.click.evaluation.requests import Requests, batches
from rec_tag.tasks.click.retrieval.graph import CatalogueGraph, no_filters, stacked

# The counts are rebuilt at a limited number of times, since each costs a pass over the catalogue.
MIN_SNAPSHOTS, MAX_SNAPSHOTS = 8, 600
SNAPSHOT_BUDGET = 200_000_000  # Of entries of the state, over all snapshots.
REQUESTS_PER_SNAPSHOT = 12
MAX_STALE_HOURS = 1000


@dataclass(frozen=True)
class RankingData:
    """`events` are those of both parts of the split. A request only meets earlier ones."""

    graph: CatalogueGraph
    items: Items
    events: Events
    split: Split[ClickLog]

    def training_requests(self, most: int) -> Requests:
        """From the later part of the log, whose counts are most like those at its end."""
        times = np.sort(self.split.train.times)
        skipped = min(max(len(times) - most, len(times) // 10), len(times) // 2)
        return Requests.of(self.split.train, self.items, times[skipped], most)

    def examples(self, context: Context, requests: Requests, stale: int) -> Examples:
        """Each request with fresh counts, and up to `stale` of them with old counts as well.

        Those with none of their clicks among their candidates teach nothing, and are left out.
        """
        asked, lags = fresh_and_stale(len(requests), stale, context.rng("stale requests"))
        requests = requests.take(asked)
        rows, features = context.shared(partial(self._candidates, requests, lags), len(requests))
        hits = requests.hits(rows)
        kept = hits.any(axis=1)
        features = features[kept]
        # A product would first copy all the features to float32.
        priors = np.einsum("rcf,f->rc", features, self.graph.prior_weights, dtype=np.float32)
        return Examples(features, priors, rows[kept] != PAD, hits[kept])

    def _candidates(
        self, requests: Requests, lags: np.ndarray, share: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows and features of the candidates, for the requests numbered in `share`."""
        rows = np.empty((len(share), self.graph.width), np.int32)
        features = np.empty((*rows.shape, len(self.graph.prior_weights)), np.float16)

        def describe_batch(due: np.ndarray, places: np.ndarray) -> None:
            history = requests.history.take(due[places]).padded()
            inputs = history, history[:, :0], no_filters(requests.times[due[places]])
            found = np.searchsorted(share, due[places])
            rows[found], described = self.graph.candidates(*inputs)
            features[found] = stacked(described)

        for due in self.snapshots(requests.times, lags):
            due = np.intersect1d(due, share, assume_unique=True)
            parts = batches(requests.times[due], requests.history.lengths[due], len(self.items))
            text.in_threads(partial(describe_batch, due), list(parts), "Gathering candidates")
        return rows, features

    def snapshots(self, times: np.ndarray, lags: np.ndarray) -> Iterator[np.ndarray]:
        """Yield places in `times`, while the graph has the counts of `lags` before them."""
        if not len(times):
            return
        # Older counts than those of the log's first tenth would be no counts at all.
        earliest = np.quantile(self.split.train.times, 0.1, method="lower")
        hours = np.minimum(np.maximum(times - lags, earliest), times) // HOUR * HOUR
        entries = 10 * len(self.items) + 16 * len(self.events.items)
        count = min(SNAPSHOT_BUDGET // entries, len(times) // REQUESTS_PER_SNAPSHOT)
        shares = np.linspace(0, 1, np.clip(count, MIN_SNAPSHOTS, MAX_SNAPSHOTS))
        stops = np.unique(np.quantile(hours, shares, method="lower"))
        which, counts = np.searchsorted(stops, hours, "right") - 1, Counts.empty(len(self.items))
        with state.restored(self.graph.state):
            for number, stop in enumerate(track(stops, "Replaying the log")):
                counts = counts.plus(self.events.between(counts.until, stop))
                storage.write_counts(self.graph.state, counts)
                counts = storage.read_counts(self.graph.state)  # So that they are held once.
                yield np.flatnonzero(which == number)


def fresh_and_stale(
    count: int, stale: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Row numbers, and the age in seconds of the counts for each: all rows fresh, some old too.

    A ranker that has only met fresh counts would misjudge those of a site that seldom refreshes.
    """
    again = rng.permutation(count)[:stale]
    lags = HOUR * MAX_STALE_HOURS ** rng.random(len(again))
    return np.r_[np.arange(count), again], np.r_[np.zeros(count), lags]
