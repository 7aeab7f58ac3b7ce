"""How click data is read, split, served and measured."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rec_tag.contracts import Context, Facts, Outcome, Recipe, Service, Split, Task
from rec_tag.data.clicks import downloads, liveness
from rec_tag.data.clicks.log import ClickLog
from rec_tag.data.clicks.reader import read_clicks
from rec_tag.data.clicks.sample import click_sample
from rec_tag.data.reading import Reading
from rec_tag.errors import DataError
from rec_tag.lazy import tf
from rec_tag.options import option
from rec_tag.progress import log
from rec_tag.tasks.click import catalogue
from rec_tag.tasks.click.scorer import ClickScorer
from rec_tag.tasks.click.scoring import BASELINE_HISTORY, cosine, outcome, score_log
from rec_tag.tasks.click.signatures import ClickSignatures
from rec_tag.tasks.nets import TINY_BERT

# News goes stale, so each hour that is set aside costs the model something.
VALIDATION_SHARE = 0.1
TEST_SHARE = 0.2
MAX_VALIDATION = 20_000


@dataclass(frozen=True, kw_only=True)
class ClickRecipe(Recipe[ClickLog]):
    encoder: str = option(TINY_BERT, "a BERT, by hub name or folder, that turns titles to vectors")
    max_tokens: int = option(48, "how many tokens of a text the encoder reads", ge=3)
    history: int = option(50, "how many of a reader's latest clicks count", ge=1, le=1000)
    max_top_k: int = option(100, "how many items the recommend signature returns", ge=1)


class ClickTask(Task[ClickLog]):
    name = "click"
    metric = "auc"
    headline = ("auc", "mrr", "ndcg@5", "ndcg@10")
    reading_options = ("events", "items", "columns", "date_order", "since", "encoding")
    real_data_hint = (
        "For real data, give --data a folder of your own events and items, or mind-demo, which "
        "downloads a part of MIND."
    )
    split_by_time = True

    def sample(self) -> ClickLog:
        events, items = click_sample()
        return replace(self.read(events, Reading(items=items)), source="the generated sample")

    def companions(self, source: Any) -> tuple[Any, Any | None]:
        if isinstance(source, str) and source in downloads.DOWNLOADS and not Path(source).exists():
            return downloads.download(source)
        return source, None

    def read(self, source: Any, reading: Reading, facts: Facts | None = None) -> ClickLog:
        clicks = read_clicks(source, reading, facts["columns"] if facts else {})
        if facts is None:
            return _with_negatives(clicks)
        if reading.since is None and clicks.continuous:
            # The log that the model was trained on still has its validation part to score.
            later = clicks.times.max() > facts["data_ends"]
            return replace(clicks, scored_after=facts["data_ends" if later else "learning_ends"])
        return clicks

    def split(self, data: ClickLog, valid: ClickLog | None, seed: int) -> Split[ClickLog]:
        if valid is None:
            return _cut_latest(data, VALIDATION_SHARE)
        if valid.continuous and valid.times.max() > data.times.max():
            valid = valid.take(np.flatnonzero(valid.times > data.times.max()))
        elif repeated := int(np.isin(_stamps(valid), _stamps(data)).sum()):
            log.warning(f"{repeated:,} impressions of {valid.source} are in the training data too.")
        _require_rankable(data, 1, "Training")
        _require_rankable(valid, 1, "Validation")
        both, rows = data.concat(valid), np.arange(len(data) + len(valid))
        return Split(both.take(rows[: len(data)]), both.take(rows[len(data) :]))

    def hold_out(self, data: ClickLog, seed: int) -> Split[ClickLog]:
        return _cut_latest(data, TEST_SHARE)

    def join(self, split: Split[ClickLog]) -> ClickLog:
        return split.train.concat(split.valid)

    def fingerprint(self, data: ClickLog) -> str:
        return data.fingerprint()

    def calibrate(
        self, context: Context, recipe: ClickRecipe, scorer: ClickScorer, split: Split[ClickLog]
    ) -> Facts:
        return {"data_ends": float(max(split.train.times.max(), split.valid.times.max()))}

    def serve(
        self,
        context: Context,
        recipe: ClickRecipe,
        scorer: ClickScorer,
        data: ClickLog,
        tuned: Facts,
    ) -> Service:
        state = catalogue.new_state(data.items, scorer.table(context, data.items))
        facts = {
            **tuned,
            "learning_ends": float(data.times.max()),
            "columns": data.columns,
            "history": scorer.history,
            "encoder": Path(recipe.encoder).name,
            "title_dimensions": scorer.titles.encoder.dimensions,
            "max_top_k": recipe.max_top_k,
        }
        signatures = ClickSignatures(scorer, state, recipe.max_top_k)
        return Service(signatures.traced(), facts, state, parts=scorer)

    def predict(self, service: Service, data: ClickLog, top_k: int | None) -> pd.DataFrame:
        scores = _score(service, data, _table(service, data))
        cuts = np.cumsum(data.candidates.lengths)[:-1]
        ids = data.items["item"].to_numpy(object)[data.candidates.flat()]
        rows = list(zip(np.split(ids, cuts), np.split(scores, cuts), strict=True))
        if top_k is not None:
            best = [np.argsort(-row_scores, kind="stable")[:top_k] for _, row_scores in rows]
            rows = [(i[order], s[order]) for (i, s), order in zip(rows, best, strict=True)]
        return pd.DataFrame(
            {
                "id": data.ids,
                "candidates": [candidates.tolist() for candidates, _ in rows],
                "scores": [row_scores.tolist() for _, row_scores in rows],
            }
        )

    def assess(self, service: Service, data: ClickLog) -> tuple[Outcome, dict[str, Outcome]]:
        data = _scored_part(_with_negatives(data))
        table = _table(service, data)
        result = outcome(data, _score(service, data, table))
        if result.left_out:
            log.info(
                f"{result.left_out:,} impressions with no click, or only clicks, are left out."
            )
        titles = table[:, : service.facts["title_dimensions"]]
        baseline = outcome(data, score_log(data, titles, BASELINE_HISTORY, cosine))
        return result, {f"untrained cosine ({service.facts['encoder']})": baseline}


def _with_negatives(clicks: ClickLog) -> ClickLog:
    if clicks.sampled_negatives or not liveness.holds_only_clicks(clicks):
        return clicks
    log.info(
        f"{clicks.source} holds only clicks, so each is ranked against a sample of "
        f"{liveness.SAMPLED_NEGATIVES} items that were live then. Such metrics can't be compared "
        "with those of real impressions."
    )
    return liveness.with_sampled_negatives(clicks)


def _cut_latest(clicks: ClickLog, share: float) -> Split[ClickLog]:
    """Impressions of one moment stay together if they can."""
    _require_rankable(clicks, 2, "Training")
    order = np.argsort(clicks.times, kind="stable")
    rankable = order[clicks.rankable()[order]]
    first = rankable[-min(math.ceil(share * len(rankable)), MAX_VALIDATION)]
    by_time = clicks.times[first] > clicks.times[rankable[0]]
    place = clicks.times if by_time else np.argsort(order)
    late = place >= place[first]
    log.info(f"Set the latest {late[rankable].sum():,} of {len(rankable):,} impressions aside.")
    return Split(clicks.take(np.flatnonzero(~late)), clicks.take(np.flatnonzero(late)))


def _scored_part(clicks: ClickLog) -> ClickLog:
    later, labelled = clicks.times > clicks.scored_after, clicks.labelled()
    if not later.all():
        moment = pd.Timestamp(clicks.scored_after, unit="s").round("s")
        if not later.any():
            raise DataError(
                f"{clicks.source} has no events after {moment} UTC, and the earlier ones are only "
                "history. Give a longer log, or set that time with --since."
            )
        log.info(f"Scoring what happened after {moment} UTC; earlier events are the history.")
    if not labelled.all() and labelled.any():
        log.info(f"{np.sum(~labelled):,} impressions with no labels are left out.")
    scored = clicks.take(np.flatnonzero(later & labelled))
    _require_rankable(scored, 1, "Evaluation")
    return scored


def _require_rankable(clicks: ClickLog, least: int, purpose: str) -> None:
    if (count := int(clicks.rankable().sum())) < least:
        raise DataError(
            f"{purpose} needs at least {least} labelled impression{'s' * (least > 1)} with both a "
            f"click and a non-click, and {clicks.source} has {count}. "
            "Impressions without labels can only be given to predict."
        )


def _stamps(clicks: ClickLog) -> np.ndarray:
    table = pd.DataFrame({"id": clicks.ids, "time": clicks.times})
    return pd.util.hash_pandas_object(table, index=False).to_numpy()


def _table(service: Service, clicks: ClickLog) -> np.ndarray:
    """A vector for each item that the log uses, and zeros for the rest."""
    used = clicks.used_items()
    vectors = catalogue.item_vectors(service, clicks.items.iloc[used])
    table = np.zeros((len(clicks.items), vectors.shape[1]), np.float32)
    table[used] = vectors
    return table


def _score(service: Service, clicks: ClickLog, table: np.ndarray) -> np.ndarray:
    def score(history: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        inputs = {"history": tf.constant(history), "candidates": tf.constant(candidates)}
        return service.signatures["score_vectors"](**inputs)["scores"]

    return score_log(clicks, table, service.facts["history"], score)
