"""How click data is read, split, served and measured."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from time import time
from typing import Any

import numpy as np
import pandas as pd

from rec_tag.contracts import (
    Attribution,
    Contents,
    Context,
    JoinedInput,
    Metrics,
    Outcome,
    Score,
    Service,
    Split,
    Task,
    Validation,
)
from rec_tag.data.clicks import downloads
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.durations import read_duration
from rec_tag.data.clicks.history import SEPARATOR
from rec_tag.data.clicks.kinds import DISLIKE
from rec_tag.data.clicks.outliers import without_outliers
from rec_tag.data.clicks.reader import read_clicks, stream_clicks
from rec_tag.data.clicks.sample import click_sample
from rec_tag.data.read_options import CLICK_OPTIONS, ReadOptions
from rec_tag.encoders.defaults import COMPACT
from rec_tag.errors import OptionError
from rec_tag.metrics import replay as replay_metrics
from rec_tag.progress import logger
from rec_tag.tasks.click import explanation, splitting
from rec_tag.tasks.click.catalogue import state, storage
from rec_tag.tasks.click.catalogue.counting import count_training_log
from rec_tag.tasks.click.catalogue.items import Catalogue
from rec_tag.tasks.click.catalogue.refresh import describe_availability
from rec_tag.tasks.click.evaluation import pairing
from rec_tag.tasks.click.evaluation.assessment import assess, describe_method
from rec_tag.tasks.click.evaluation.replay import tune_trending
from rec_tag.tasks.click.predicting import predict
from rec_tag.tasks.click.recipe import ClickMetadata, ClickRecipe, ClickService, ClickTuned
from rec_tag.tasks.click.retrieval.dataset import RankingData
from rec_tag.tasks.click.retrieval.graph import PADDING_SCORE, CatalogueGraph
from rec_tag.tasks.click.scorer import ClickScorer
from rec_tag.tasks.click.setup import Setup
from rec_tag.tasks.click.signatures import ClickSignatures

# News goes stale, so each hour that is set aside costs the model something.
VALIDATION_SHARE = 0.1
TEST_SHARE = 0.2
VALIDATION_REQUESTS = 5000
_OF_IMPRESSIONS = ("auc", "mrr", "ndcg@5", "ndcg@10")


class ClickTask(Task[ClickLog, ClickRecipe, ClickScorer, ClickTuned, ClickMetadata]):
    name = "click"
    metrics = (*_OF_IMPRESSIONS, "auc_pooled", *replay_metrics.METRICS)
    metric = "auc"
    headline = (*_OF_IMPRESSIONS, replay_metrics.RECALL, replay_metrics.NDCG)
    also_compared = (replay_metrics.NDCG,)
    reading_options = CLICK_OPTIONS
    real_data_hint = (
        "For real data, give --data a folder of your own events and items, or mind-demo, which "
        "downloads a part of MIND."
    )
    sample_options = ("refresh_every",)  # It says how to replay, not how to read.
    split_by_time = True
    joined_input = JoinedInput(
        "candidates", SEPARATOR.encode(), {"scores": PADDING_SCORE, "known": False}
    )

    def metric_for(self, metrics: Metrics, options: Mapping[str, Any] = {}) -> str:
        """A log of clicks alone has no real impressions, so its replay decides."""
        replayed = "sampled_negatives" in metrics and replay_metrics.NDCG in metrics
        return replay_metrics.NDCG if replayed else self.metric

    def scores(
        self, metrics: Metrics, chance: Metrics, options: Mapping[str, Any], rows: int
    ) -> dict[str, Score]:
        """The baselines are far above chance."""
        metric = self.metric_for(metrics)
        return {metric: Score(metric, metrics[metric], 0.5 if metric == "auc" else 0.0, rows)}

    def headline_for(self, metrics: Metrics) -> tuple[str, ...]:
        if self.metric_for(metrics) == replay_metrics.NDCG:
            return tuple(name for name in replay_metrics.METRICS if name in metrics)
        return super().headline_for(metrics)

    def notes_for(self, metrics: Metrics) -> list[str]:
        return describe_method(metrics)

    def sample(self, read_options: ReadOptions = ReadOptions()) -> ClickLog:
        events, items = click_sample()
        clicks = self.read(events, replace(read_options, items=items))
        return replace(clicks, source="the generated sample")

    def resolve_splits(self, source: Any) -> tuple[Any, Any | None]:
        if isinstance(source, str) and source in downloads.DOWNLOADS and not Path(source).exists():
            return downloads.download(source)
        return source, None

    def read(
        self, source: Any, read_options: ReadOptions, metadata: ClickMetadata | None = None
    ) -> ClickLog:
        if metadata is None:
            clicks = _read(source, read_options, None)
            _note_repeats(clicks)
            return splitting.with_negatives(clicks)
        clicks = _read(source, read_options, metadata["columns"])
        if read_options.since is None and clicks.continuous:
            # The log that the model was trained on still has its validation part to score.
            later = clicks.times.max() > metadata["data_ends"]
            start = metadata["data_ends"] if later else metadata["learning_ends"]
            return replace(clicks, scored_after=start)
        return clicks

    def read_eval_data(
        self, training: ClickLog, source: Any, read_options: ReadOptions
    ) -> ClickLog:
        if isinstance(source, tuple):
            source, read_options = source[0], replace(read_options, items=source[1])
        clicks = splitting.with_negatives(_read(source, read_options, training.columns))
        return clicks.around(clicks.scored_after)[1]

    def split(self, data: ClickLog, valid: ClickLog | None, seed: int) -> Split[ClickLog]:
        if valid is None:
            return splitting.split_latest(data, VALIDATION_SHARE)
        return splitting.split_with(data, valid)

    def hold_out(self, data: ClickLog, seed: int) -> Split[ClickLog]:
        return splitting.hold_out(data, TEST_SHARE)

    def join(self, split: Split[ClickLog]) -> ClickLog:
        return splitting.join(split)

    def count_rows(self, data: ClickLog) -> int:
        return data.logged.rows

    def fingerprint(self, data: ClickLog) -> str:
        return data.fingerprint()

    def validate(
        self, context: Context, recipe: ClickRecipe, scorer: ClickScorer, split: Split[ClickLog]
    ) -> Validation[ClickTuned, ClickMetadata]:
        """The catalogue ends up counting the validation events too, since they are the latest."""
        whole = self.join(split)
        catalogue = _catalogue(context, scorer, split.train).seeing(whole)
        graph = _graph(recipe, scorer, catalogue, split.train)
        catalogue = storage.read_catalogue(graph.state)  # So that the vectors are held once.
        items, events = catalogue.items, catalogue.events(whole)
        logger.info(describe_availability(items, _present(whole.end)))
        recipe.fit_rankers(context, scorer, RankingData(graph, items, events, split))
        hours = tune_trending(items, events, split.train)
        tuned = ClickTuned(data_ends=whole.end, trending_hours=hours)

        service = _service(recipe, graph, split.train, tuned)
        earlier = events.between(-np.inf, split.valid.start)
        storage.write_counts(graph.state, catalogue.counts.plus(earlier).fitted(earlier))
        results = assess(service, replace(split.valid, most_requests=VALIDATION_REQUESTS))
        storage.write_catalogue(graph.state, count_training_log(catalogue, whole, time()))
        return Validation(tuned, service, *results.outcomes())

    def serve(
        self,
        context: Context,
        recipe: ClickRecipe,
        scorer: ClickScorer,
        data: ClickLog,
        tuned: ClickTuned,
    ) -> ClickService:
        catalogue = count_training_log(_catalogue(context, scorer, data), data, time())
        return _service(recipe, _graph(recipe, scorer, catalogue, data), data, tuned)

    def predict(self, service: ClickService, data: ClickLog, top_k: int | None) -> pd.DataFrame:
        return next(predict(service, [data], top_k))

    def predict_in_parts(
        self, service: ClickService, source: Any, read_options: ReadOptions, top_k: int | None
    ) -> Iterator[pd.DataFrame]:
        if read_options.refresh_every is not None:
            raise OptionError(
                "--refresh-every is for measuring a model. Use `refresh` before `predict`."
            )
        columns, only_clicks = service.metadata["columns"], service.metadata["only_clicks"]
        return predict(service, stream_clicks(source, read_options, columns, only_clicks), top_k)

    def explain(
        self, service: ClickService, given: Any, target: str | None, top_k: int
    ) -> list[Attribution]:
        return explanation.attributions(service, given, target, top_k)

    def preview(self, data: ClickLog, rows: int) -> pd.DataFrame:
        titles = data.items["title"]
        return pd.DataFrame(
            {
                "id": data.ids[row],
                "time (UTC)": pd.Timestamp(data.times[row], unit="s"),
                "earlier clicks": len(data.history[row]),
                "candidates": len(data.candidates[row]),
                "clicked": "; ".join(titles.iloc[data.candidates[row][data.clicked[row] == 1]]),
            }
            for row in range(min(rows, len(data)))
        )

    def assess(self, service: ClickService, data: ClickLog) -> tuple[Outcome, dict[str, Outcome]]:
        return assess(service, data).outcomes()

    def assess_together(
        self, services: Sequence[ClickService], data: Sequence[ClickLog]
    ) -> list[tuple[Outcome, dict[str, Outcome]]]:
        return pairing.assess_together(services, data)

    def later(self, service: ClickService, valid: ClickLog) -> ClickLog | None:
        return pairing.later_than(valid, service.metadata["data_ends"])

    def contents(self, service: ClickService) -> Contents:
        items = storage.read_items(service.state)
        ids = np.array([id.decode() for id in items.ids], object)
        available = items.available(_present(service.metadata["data_ends"]))
        clicks = storage.read_counts(service.state).clicks
        return Contents("available items", set(ids), set(ids[available]), clicks)


def _read(source: Any, read_options: ReadOptions, remembered: dict[str, str] | None) -> ClickLog:
    interval = read_options.refresh_every
    seconds = None if interval is None else read_duration(interval, "--refresh-every")
    clicks = without_outliers(read_clicks(source, read_options, remembered))
    return replace(clicks, refresh_every=seconds)


def _note_repeats(clicks: ClickLog) -> None:
    done = clicks.interactions
    is_click = done.kinds != DISLIKE
    if clicks.seen == "exclude" and (repeats := np.sum(is_click & (done.gaps < np.inf))):
        logger.info(
            f"{repeats:,} of the {is_click.sum():,} clicks repeat an item of the user's history. "
            "Lists will hold no such items. To learn and list them too, add --seen include."
        )


def _present(data_ends: float) -> float:
    """An item with no date is available only after its first event."""
    return max(time(), data_ends + 1)


def _catalogue(context: Context, scorer: ClickScorer, clicks: ClickLog) -> Catalogue:
    dtype = state.vector_type(len(clicks.items))
    return Catalogue.of(clicks, scorer.table(context, clicks.items, dtype))


def _graph(
    recipe: ClickRecipe, scorer: ClickScorer, catalogue: Catalogue, train: ClickLog
) -> CatalogueGraph:
    setup = Setup.of(train.columns, scorer.title_dimensions)
    return CatalogueGraph(scorer, storage.new_state(catalogue), setup, recipe.max_top_k)


def _service(
    recipe: ClickRecipe, graph: CatalogueGraph, train: ClickLog, tuned: ClickTuned
) -> ClickService:
    scorer = graph.scorer
    metadata: ClickMetadata = {
        **tuned,
        "learning_ends": train.end,
        "columns": train.columns,
        "only_clicks": bool(train.sampled_negatives),
        "history": scorer.history,
        "encoder": Path(recipe.encoder).name.removesuffix(COMPACT),
        "fine_tuned": bool(scorer.title_dimensions) and scorer.titles.encoder.key is None,
        "title_dimensions": scorer.title_dimensions,
        "max_top_k": recipe.max_top_k,
        "signals": [signal.name for signal in graph.signals],
    }
    return Service(ClickSignatures(graph).traced(), metadata, graph.state, parts=scorer)
