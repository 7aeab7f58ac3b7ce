"""Running a log past a model in order of time, with or without refreshes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rec_tag.contracts import Outcome
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.durations import HOUR, format_time
from rec_tag.data.clicks.ragged import PAD, RaggedArray
from rec_tag.metrics.replay import NDCG, TOP_K, NextEventOutcome, ReplayOutcome
from rec_tag.progress import logger, track
from rec_tag.tasks.click import recommending
from rec_tag.tasks.click.catalogue import state, storage
from rec_tag.tasks.click.catalogue.counts import Counts
from rec_tag.tasks.click.catalogue.events import Events
from rec_tag.tasks.click.catalogue.items import Catalogue, Items
from rec_tag.tasks.click.catalogue.refresh import listed_items
from rec_tag.tasks.click.evaluation.baselines import Baselines, baseline_names
from rec_tag.tasks.click.evaluation.requests import Requests
from rec_tag.tasks.click.predicting import ImpressionScorer
from rec_tag.tasks.click.queries import Query, takes_queries
from rec_tag.tasks.click.recipe import ClickService
from rec_tag.tasks.click.signals.trending import HALF_LIFE_HOURS

MODEL = "model"
TUNING_REQUESTS = 1000


@dataclass(frozen=True)
class Answers:
    """What the model and the baselines listed."""

    requests: Requests
    lists: dict[str, np.ndarray]  # Rows [requests, TOP_K], for MODEL and each baseline.

    def take(self, rows: np.ndarray) -> Answers:
        lists = {name: listed[rows] for name, listed in self.lists.items()}
        return Answers(self.requests.take(rows), lists)


@dataclass(frozen=True)
class Replay:
    count_scores: np.ndarray  # What the counts added to the impressions' candidates, end to end.
    items: Items
    hourly: Answers
    before_events: Answers

    def outcomes(self, name: str) -> list[Outcome]:
        """Of the model or a baseline, for each kind of request that there was."""
        requests, lists = self.before_events.requests, self.before_events.lists[name]
        outcomes: list[Outcome] = [self.hourly_outcome(name)] if len(self.hourly.requests) else []
        if len(requests):
            outcomes.append(NextEventOutcome(requests.hits(lists), requests.truth.lengths))
        return outcomes

    def hourly_outcome(self, name: str) -> ReplayOutcome:
        return _outcome(self.items, self.hourly.requests, self.hourly.lists[name])


def replay(service: ClickService, scored: ClickLog, impressions: ImpressionScorer) -> Replay:
    """Score the impressions, and rank the catalogue for each request. The model is left as it was.

    With `scored.refresh_every`, the events of earlier intervals are counted; otherwise none is.
    """
    whole = scored if scored.earlier is None else scored.earlier.concat(scored)
    with service.lock, state.restored(service.state):
        saved = storage.read_catalogue(service.state)
        listed = listed_items(service, scored.items)
        catalogue = saved.listing(listed, scored.items).seeing(whole)
        del listed  # It has a copy of the vectors.
        items, events = catalogue.items, catalogue.events(whole)
        counts = _counts_before(catalogue, events, scored.start)
        storage.write_catalogue(service.state, catalogue)

        # An hour that began among the earlier events is not a whole request.
        start = counts.until if scored.earlier is None else max(counts.until, scored.earlier.end)
        most, names = scored.most_requests, (MODEL, *baseline_names(scored.seen))
        answers = [
            Answers(requests, {name: np.full((len(requests), TOP_K), PAD) for name in names})
            for requests in (
                Requests.hourly(scored, items, start, most),
                Requests.before_events(scored, items, counts.until, most and most // 2),
            )
        ]
        ids, rows_of_ids = np.array([id.decode() for id in items.ids], object), pd.Index(items.ids)
        query = Query(min(TOP_K, service.metadata["max_top_k"]))
        query = replace(query, seen=scored.seen) if takes_queries(service) else query
        hours = service.metadata["trending_hours"]["refreshed" if scored.refresh_every else "fixed"]
        lengths = scored.candidates.lengths
        scores = RaggedArray.of_lengths(np.zeros(lengths.sum(), np.float32), lengths)

        times = [scored.times, *(each.requests.times for each in answers)]
        for counts_then, (shown, *asked) in _intervals(counts, events, scored.refresh_every, times):
            storage.write_counts(service.state, counts_then)
            scores.values[scores.take(shown).positions()] = impressions.count_scores(
                scored.take(shown)
            )
            for each, due in zip(answers, asked, strict=True):
                if len(part := each.requests.take(due)):
                    found, _ = recommending.ask_many(service, ids, part.history, part.times, query)
                    rows = rows_of_ids.get_indexer(found.ravel()).reshape(found.shape)
                    each.lists[MODEL][due, : found.shape[1]] = rows
                    baselines = Baselines(items, counts_then, part, scored.seen)
                    for name, rows in baselines.lists(hours).items():
                        each.lists[name][due] = rows
    return Replay(scores.values, items, *answers)


def tune_trending(items: Items, events: Events, train: ClickLog) -> dict[str, float]:
    """The half-life in hours that does best on the last tenth of the training log."""
    start = np.quantile(train.times, 0.9, method="lower") // HOUR * HOUR
    requests = Requests.hourly(train, items, start - 1, TUNING_REQUESTS)
    if not len(requests):
        return {"refreshed": 24, "fixed": 24}
    events = replace(events, previous=events.previous[:, :0])  # Co-visits would only cost time.
    counts = Counts.empty(len(items)).plus(events.between(-np.inf, start))
    choices = HALF_LIFE_HOURS[:-1]

    def best(interval: float | None) -> float:
        lists = np.empty((len(choices), len(requests), TOP_K), int)
        for counts_then, [due] in _intervals(counts, events, interval, [requests.times]):
            baselines = Baselines(items, counts_then, requests.take(due), train.seen)
            lists[:, due] = [*map(baselines.trending, choices)]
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
    earlier = events.between(-np.inf, start)
    return Counts.empty(len(catalogue.items)).plus(earlier).fitted(earlier)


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
