"""Running a log past a model in order of time, with or without refreshes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.durations import HOUR, format_time
from rec_tag.data.clicks.ragged import PAD, RaggedArray
from rec_tag.metrics.replay import NDCG, TOP_K, ReplayOutcome
from rec_tag.progress import logger, track
from rec_tag.tasks.click import recommending
from rec_tag.tasks.click.catalogue import state, storage
from rec_tag.tasks.click.catalogue.counts import Counts
from rec_tag.tasks.click.catalogue.events import Events
from rec_tag.tasks.click.catalogue.items import Catalogue, Items
from rec_tag.tasks.click.catalogue.refresh import item_vectors
from rec_tag.tasks.click.evaluation.baselines import BASELINES, baseline_lists, trending_lists
from rec_tag.tasks.click.evaluation.requests import Requests
from rec_tag.tasks.click.predicting import ImpressionScorer
from rec_tag.tasks.click.recipe import ClickService
from rec_tag.tasks.click.signals.trending import HALF_LIFE_HOURS

MODEL = "model"
TUNING_REQUESTS = 1000


@dataclass(frozen=True)
class Replay:
    """What the model and the baselines answered."""

    count_scores: np.ndarray  # What the counts added to the impressions' candidates, end to end.
    items: Items
    requests: Requests
    lists: dict[str, np.ndarray]  # Rows [requests, TOP_K], for MODEL and each baseline.

    def outcome(self, name: str) -> ReplayOutcome:
        return _outcome(self.items, self.requests, self.lists[name])


def replay(service: ClickService, scored: ClickLog, impressions: ImpressionScorer) -> Replay:
    """Score the impressions, and rank the catalogue for each request. The model is left as it was.

    With `scored.refresh_every`, the events of earlier intervals are counted; otherwise none is.
    """
    whole = scored if scored.earlier is None else scored.earlier.concat(scored)
    with service.lock, state.restored(service.state):
        saved = storage.read_catalogue(service.state)
        listed = Items.of(scored.items, item_vectors(service, scored.items))
        catalogue = saved.listing(listed, scored.items).seeing(whole)
        del listed  # It has a copy of the vectors.
        items, events = catalogue.items, catalogue.events(whole)
        counts = _counts_before(catalogue, events, scored.times.min())
        storage.write_catalogue(service.state, catalogue)

        # An hour that began among the earlier events is not a whole request.
        start = whole.times[: len(whole) - len(scored)].max(initial=counts.until)
        requests = Requests.of(scored, items, start, scored.most_requests)
        ids = np.array([id.decode() for id in items.ids], object)
        query = recommending.Query(min(TOP_K, service.metadata["max_top_k"]))
        hours = service.metadata["trending_hours"]["refreshed" if scored.refresh_every else "fixed"]
        lists = {name: np.full((len(requests), TOP_K), PAD) for name in (MODEL, *BASELINES)}
        lengths = scored.candidates.lengths
        scores = RaggedArray.of_lengths(np.zeros(lengths.sum(), np.float32), lengths)

        rows_of_ids = pd.Index(items.ids)
        times = [requests.times, scored.times]
        for counts_then, (asked, shown) in _intervals(counts, events, scored.refresh_every, times):
            storage.write_counts(service.state, counts_then)
            scores.values[scores.take(shown).positions()] = impressions.count_scores(
                scored.take(shown)
            )
            if len(part := requests.take(asked)):
                found, _ = recommending.ask_many(service, ids, part.history, part.times, query)
                lists[MODEL][asked, : found.shape[1]] = rows_of_ids.get_indexer(
                    found.ravel()
                ).reshape(found.shape)
                for name, rows in baseline_lists(items, counts_then, part, hours).items():
                    lists[name][asked] = rows
    return Replay(scores.values, items, requests, lists)


def tune_trending(items: Items, events: Events, train: ClickLog) -> dict[str, float]:
    """The half-life in hours that does best on the last tenth of the training log."""
    start = np.quantile(train.times, 0.9, method="lower") // HOUR * HOUR
    requests = Requests.of(train, items, start - 1, TUNING_REQUESTS)
    if not len(requests):
        return {"refreshed": 24, "fixed": 24}
    events = replace(events, previous=events.previous[:, :0])  # Co-visits would only cost time.
    counts = Counts.empty(len(items)).plus(events.between(-np.inf, start))
    choices = HALF_LIFE_HOURS[:-1]

    def best(interval: float | None) -> float:
        lists = np.empty((len(choices), len(requests), TOP_K), int)
        for counts_then, [due] in _intervals(counts, events, interval, [requests.times]):
            lists[:, due] = [
                trending_lists(items, counts_then, requests.take(due), h) for h in choices
            ]
        return choices[
            np.argmax([_outcome(items, requests, rows).metrics()[NDCG] for rows in lists])
        ]

    return {"refreshed": best(HOUR), "fixed": best(None)}


def _counts_before(catalogue: Catalogue, events: Events, start: float) -> Counts:
    """The model's own counts, unless they hold events that are about to be scored."""
    if catalogue.counts.until < start:
        return catalogue.counts
    logger.info(
        f"The model has counted events up to {format_time(catalogue.counts.until)}. So that no "
        "scored event is among them, the counts are made again from the log's earlier events."
    )
    return Counts.empty(len(catalogue.items)).plus(events.between(-np.inf, start))


def _intervals(
    counts: Counts, events: Events, interval: float | None, times: list[np.ndarray]
) -> Iterator[tuple[Counts, list[np.ndarray]]]:
    """The counts at the start of each interval, and which of each of `times` fall in it."""
    if interval is None:
        yield counts, [np.arange(len(each)) for each in times]
        return
    groups = [pd.Series(each).groupby(each // interval * interval).indices for each in times]
    for start in track(sorted(set().union(*groups)), "Replaying the log"):
        counts = counts.plus(events.between(counts.until, start))
        yield counts, [group.get(start, np.zeros(0, int)) for group in groups]


def _outcome(items: Items, requests: Requests, lists: np.ndarray) -> ReplayOutcome:
    times = requests.times
    first_chance = times[np.minimum(np.searchsorted(times, items.valid_from), len(times) - 1)]
    available = int(items.available(first_chance).sum())
    return ReplayOutcome(lists, requests.hits(lists), requests.truth.lengths, available)
