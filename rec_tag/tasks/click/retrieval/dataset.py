"""Training data for the rankers: past requests, described as they would have been at their time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from rec_tag import text
from rec_tag.contracts import Context, Split
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.durations import HOUR
from rec_tag.data.clicks.interactions import Histories
from rec_tag.data.clicks.kinds import DISLIKE
from rec_tag.data.clicks.ragged import PAD, RaggedArray
from rec_tag.progress import track
from rec_tag.reranking.dataset import Examples
from rec_tag.tasks.click.catalogue import state, storage
from rec_tag.tasks.click.catalogue.counts import Counts
from rec_tag.tasks.click.catalogue.events import Events
from rec_tag.tasks.click.catalogue.items import Items
from rec_tag.tasks.click.evaluation.requests import Requests, batches
from rec_tag.tasks.click.retrieval.filters import Filters
from rec_tag.tasks.click.retrieval.graph import CatalogueGraph
from rec_tag.tasks.click.signals.history import History

# The counts are rebuilt at a limited number of times, since each costs a pass over the catalogue.
MIN_SNAPSHOTS, MAX_SNAPSHOTS = 8, 600
SNAPSHOT_BUDGET = 200_000_000  # Of entries of the state, over all snapshots.
REQUESTS_PER_SNAPSHOT = 12
MAX_STALE_HOURS = 1000
SAMPLED, SAMPLED_HITS = 64, 24  # Of a request's candidates, so many are kept to learn from.
FITS = 3  # At so many of the snapshots, the signals that only a training fits are fitted anew.
# Callers often send ids alone, and only a few. So a share of the histories lose their times, most
# of those their kinds too, and some all but their last clicks.
UNTIMED_SHARE, PLAIN_SHARE, SHORT_SHARE, MAX_SHORT = 0.4, 0.28, 0.15, 10


@dataclass(frozen=True)
class RankingData:
    """`events` are those of both parts of the split. A request only meets earlier ones."""

    graph: CatalogueGraph
    items: Items
    events: Events
    split: Split[ClickLog]

    def training_requests(self, context: Context, most: int) -> Requests:
        """From the later part of the log, whose counts are most like those at its end."""
        train = self.split.train
        times = np.sort(train.times[train.users != ""])
        after = times[min(max(len(times) - most, len(times) // 10), len(times) // 2)]
        hourly = Requests.hourly(train, self.items, after, most)
        both = hourly.concat(Requests.before_events(train, self.items, after, most))
        # An hour with one event gives much the same request twice, so such second ones come last.
        order = context.rng("requests").permutation(len(both))
        keys = pd.DataFrame({"user": both.users, "history": both.history.lengths})
        repeated = keys.iloc[order].duplicated().to_numpy()
        chosen = order[np.argsort(repeated, kind="stable")[:most]]
        return both.take(chosen[np.argsort(both.times[chosen], kind="stable")])

    def examples(
        self, context: Context, requests: Requests, stale: int
    ) -> tuple[Examples, np.ndarray]:
        """Each request with fresh counts, and up to `stale` of them with old counts as well.

        Those with none of their clicks among their candidates teach nothing, and are left out.
        The mask [N, C] has, where a history is one click, the candidates other than that item.
        """
        asked, lags = fresh_and_stale(len(requests), stale, context.rng("stale requests"))
        requests = requests.take(asked)
        history, unsaid = _as_callers_send(requests.history, context.rng("plain histories"))
        seed = int(context.rng("sampled candidates").integers(2**31))
        describe = partial(self._candidates, replace(requests, history=history), unsaid, lags, seed)
        rows, features = context.shared(describe, len(requests))
        hits = requests.hits(rows)
        kept = np.flatnonzero(hits.any(axis=1))
        for place, row in enumerate(kept):  # In place, since these are most of the memory.
            features[place] = features[row]
        features, rows, history = features[: len(kept)], rows[kept], history.take(kept)
        # A product would first copy all the features to float32.
        weights = self.graph.weights(lambda signal: signal.prior)
        priors = np.einsum("rcf,f->rc", features, weights, dtype=np.float32)
        others = (history.lengths == 1)[:, None] & (rows != history.items.latest(1))
        return Examples(features, priors, rows != PAD, hits[kept]), others & (rows != PAD)

    def _candidates(
        self,
        requests: Requests,
        unsaid: RaggedArray,
        lags: np.ndarray,
        seed: int,
        share: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """A sample of the candidates, and their features, for the requests numbered in `share`."""
        rows = np.empty((len(share), SAMPLED), np.int32)
        features = np.empty((*rows.shape, len(self.graph.feature_names)), np.float16)

        def describe_batch(due: np.ndarray, places: np.ndarray) -> None:
            batch = due[places]
            history = History(*requests.history.take(batch).padded())
            filters = Filters.none(requests.times[batch], self.graph.setup)
            filters = filters._replace(excluded=unsaid.take(batch).padded())
            found, described = self.graph.candidates(history, history.rows[:, :0], filters, False)
            found = found.numpy()
            chances = [np.random.default_rng([seed, row]).random(found.shape[1]) for row in batch]
            kept = _sample(np.array(chances), found != PAD, requests.take(batch).hits(found))
            targets, chosen = np.searchsorted(share, batch), (np.arange(len(batch))[:, None], kept)
            rows[targets], features[targets] = found[chosen], described.numpy()[chosen]

        for due in self.snapshots(requests.times, lags, FITS):
            due = np.intersect1d(due, share, assume_unique=True)
            parts = batches(requests.times[due], requests.history.lengths[due], len(self.items))
            text.in_threads(partial(describe_batch, due), list(parts), "Gathering candidates")
        return rows, features

    def snapshots(self, times: np.ndarray, lags: np.ndarray, fits: int = 0) -> Iterator[np.ndarray]:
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
        # The first fit is at the earliest fresh request's snapshot, and stale ones get one too.
        fit_times = np.quantile(times, np.arange(fits) / max(fits, 1), method="lower")
        fitted_at = {*np.searchsorted(stops, fit_times, "right") - 1, *[0][:fits]}
        with state.restored(self.graph.state):
            for number, stop in enumerate(track(stops, "Replaying the log")):
                counts = counts.plus(self.events.between(counts.until, stop))
                if number in fitted_at:
                    counts = counts.fitted(self.events.between(-np.inf, stop))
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


def _as_callers_send(
    histories: Histories, rng: np.random.Generator
) -> tuple[Histories, RaggedArray]:
    """Some are made untimed, plain or short. What one loses must not be its candidate either."""
    items, chance = histories.items, rng.random(len(histories))
    liked = np.where(histories.kinds == DISLIKE, PAD, items.values)
    lengths = (MAX_SHORT ** rng.random(len(histories))).astype(int)
    starts = np.where(
        chance < SHORT_SHARE, np.maximum(items.stops - lengths, items.starts), items.starts
    )
    plain = Histories.plain(RaggedArray(liked, starts, items.stops))
    is_plain = chance < PLAIN_SHARE
    untimed = Histories(replace(items, values=items.values.copy()), plain.times, histories.kinds)
    forms = histories.concat(untimed).concat(plain)
    form = (chance < UNTIMED_SHARE).astype(int) + is_plain
    sent = forms.take(np.arange(len(chance)) + len(chance) * form)
    whole = replace(items, stops=np.where(is_plain, items.stops, items.starts))
    return sent, whole.without(replace(plain.items, stops=np.maximum(whole.stops, starts)))


def _sample(chances: np.ndarray, present: np.ndarray, hits: np.ndarray) -> np.ndarray:
    """[B, SAMPLED] places: some of the hits, and other candidates at random. All are [B, C]."""
    turns = np.argsort(np.argsort(chances - hits, axis=1), axis=1)
    order = (
        chances - (hits & (turns < SAMPLED_HITS)) + (~present | (hits & (turns >= SAMPLED_HITS)))
    )
    return np.argsort(order, axis=1)[:, :SAMPLED]
