"""How click data is read, split, served and measured."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rec_tag.contracts import (
    Attribution,
    Context,
    Metadata,
    Outcome,
    Recipe,
    Service,
    Split,
    Task,
    Validation,
)
from rec_tag.data.clicks import downloads
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.reader import read_clicks, stream_clicks
from rec_tag.data.clicks.sample import click_sample
from rec_tag.data.read_options import CLICK_OPTIONS, ReadOptions
from rec_tag.encoders.defaults import TINY_BERT
from rec_tag.lazy import tf
from rec_tag.options import option
from rec_tag.progress import logger
from rec_tag.tasks.click import catalogue, occlusion
from rec_tag.tasks.click.impressions import (
    cut_latest,
    require_rankable,
    scored_part,
    stamps,
    with_negatives,
)
from rec_tag.tasks.click.scorer import ClickScorer
from rec_tag.tasks.click.scoring import BASELINE_HISTORY, cosine, outcome, score_log
from rec_tag.tasks.click.signatures import ClickSignatures

# News goes stale, so each hour that is set aside costs the model something.
VALIDATION_SHARE = 0.1
TEST_SHARE = 0.2


@dataclass(frozen=True, kw_only=True)
class ClickRecipe(Recipe[ClickLog]):
    encoder: str = option(TINY_BERT, "a BERT, by hub name or folder, that turns titles to vectors")
    max_tokens: int = option(48, "how many tokens of a text the encoder reads", ge=3)
    history: int = option(50, "how many of a reader's latest clicks count", ge=1, le=1000)
    max_top_k: int = option(100, "how many items the recommend signature returns", ge=1)


class ClickTask(Task[ClickLog]):
    name = "click"
    metrics = ("auc", "mrr", "ndcg@5", "ndcg@10", "auc_pooled")
    metric = "auc"
    headline = ("auc", "mrr", "ndcg@5", "ndcg@10")
    reading_options = CLICK_OPTIONS
    real_data_hint = (
        "For real data, give --data a folder of your own events and items, or mind-demo, which "
        "downloads a part of MIND."
    )
    split_by_time = True

    def sample(self) -> ClickLog:
        events, items = click_sample()
        return replace(self.read(events, ReadOptions(items=items)), source="the generated sample")

    def resolve_splits(self, source: Any) -> tuple[Any, Any | None]:
        if isinstance(source, str) and source in downloads.DOWNLOADS and not Path(source).exists():
            return downloads.download(source)
        return source, None

    def read(
        self, source: Any, read_options: ReadOptions, metadata: Metadata | None = None
    ) -> ClickLog:
        clicks = read_clicks(source, read_options, metadata["columns"] if metadata else {})
        if metadata is None:
            return with_negatives(clicks)
        if read_options.since is None and clicks.continuous:
            # The log that the model was trained on still has its validation part to score.
            later = clicks.times.max() > metadata["data_ends"]
            return replace(clicks, scored_after=metadata["data_ends" if later else "learning_ends"])
        return clicks

    def read_eval_data(
        self, training: ClickLog, source: Any, read_options: ReadOptions
    ) -> ClickLog:
        if isinstance(source, tuple):
            source, read_options = source[0], replace(read_options, items=source[1])
        clicks = self.read(source, read_options)
        return clicks.take(np.flatnonzero(clicks.times > clicks.scored_after))

    def split(self, data: ClickLog, valid: ClickLog | None, seed: int) -> Split[ClickLog]:
        if valid is None:
            return cut_latest(data, VALIDATION_SHARE)
        if valid.continuous and valid.times.max() > data.times.max():
            valid = valid.take(np.flatnonzero(valid.times > data.times.max()))
        elif repeated := int(np.isin(stamps(valid), stamps(data)).sum()):
            logger.warning(
                f"{repeated:,} impressions of {valid.source} are in the training data too."
            )
        require_rankable(data, 1, "Training")
        require_rankable(valid, 1, "Validation")
        both, rows = data.concat(valid), np.arange(len(data) + len(valid))
        valid = replace(both.take(rows[len(data) :]), sampled_negatives=valid.sampled_negatives)
        return Split(both.take(rows[: len(data)]), valid)

    def hold_out(self, data: ClickLog, seed: int) -> Split[ClickLog]:
        return cut_latest(data, TEST_SHARE)

    def join(self, split: Split[ClickLog]) -> ClickLog:
        return split.train.concat(split.valid)

    def fingerprint(self, data: ClickLog) -> str:
        return data.fingerprint()

    def validate(
        self, context: Context, recipe: ClickRecipe, scorer: ClickScorer, split: Split[ClickLog]
    ) -> Validation:
        tuned = {"data_ends": float(max(split.train.times.max(), split.valid.times.max()))}
        service = self.serve(context, recipe, scorer, split.train, tuned)
        return Validation(tuned, service, *self.assess(service, split.valid))

    def serve(
        self,
        context: Context,
        recipe: ClickRecipe,
        scorer: ClickScorer,
        data: ClickLog,
        tuned: Metadata,
    ) -> Service:
        state = catalogue.new_state(data, scorer.table(context, data.items))
        metadata = {
            **tuned,
            "learning_ends": float(data.times.max()),
            "columns": data.columns,
            "only_clicks": bool(data.sampled_negatives),
            "history": scorer.history,
            "encoder": Path(recipe.encoder).name,
            "title_dimensions": scorer.titles.encoder.dimensions,
            "max_top_k": recipe.max_top_k,
        }
        signatures = ClickSignatures(scorer, state, recipe.max_top_k)
        return Service(signatures.traced(), metadata, state, parts=scorer)

    def predict(self, service: Service, data: ClickLog, top_k: int | None) -> pd.DataFrame:
        return _predictions(data, _Vectors(service).score(data), top_k)

    def predict_in_parts(
        self, service: Service, source: Any, read_options: ReadOptions, top_k: int | None
    ) -> Iterator[pd.DataFrame]:
        vectors = _Vectors(service)
        columns, only_clicks = service.metadata["columns"], service.metadata["only_clicks"]
        for part in stream_clicks(source, read_options, columns, only_clicks):
            yield _predictions(part, vectors.score(part), top_k)

    def explain(
        self, service: Service, given: Any, target: str | None, top_k: int
    ) -> list[Attribution]:
        return occlusion.attributions(service, given, target, top_k)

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

    def truth(self, data: ClickLog) -> ClickLog:
        """The impressions that count in the metrics."""
        return scored_part(with_negatives(data))

    def scores(self, service: Service, data: ClickLog) -> tuple[np.ndarray, np.ndarray]:
        """Of all the candidates, end to end: the model's, and the untrained cosine's."""
        vectors = _Vectors(service)
        scores = vectors.score(data)
        titles = vectors.table[:, : service.metadata["title_dimensions"]]
        return scores, score_log(data, titles, BASELINE_HISTORY, cosine)

    def assess(self, service: Service, data: ClickLog) -> tuple[Outcome, dict[str, Outcome]]:
        data = self.truth(data)
        result, baseline = (outcome(data, scores) for scores in self.scores(service, data))
        if result.left_out:
            logger.info(
                f"{result.left_out:,} impressions with no click, or only clicks, are left out."
            )
        return result, {f"untrained cosine ({service.metadata['encoder']})": baseline}


class _Vectors:
    """The vectors of one table of items. Each is encoded when a log first uses it."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self.table = np.zeros((0, 0), np.float32)
        self._known = np.zeros(0, int)

    def score(self, clicks: ClickLog) -> np.ndarray:
        new = np.setdiff1d(clicks.used_items(), self._known, assume_unique=True)
        vectors = catalogue.item_vectors(self.service, clicks.items.iloc[new])
        if not self.table.size:
            self.table = np.zeros((len(clicks.items), vectors.shape[1]), np.float32)
        self.table[new], self._known = vectors, np.r_[self._known, new]
        return score_log(clicks, self.table, self.service.metadata["history"], self._signature)

    def _signature(self, history: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        inputs = {"history": tf.constant(history), "candidates": tf.constant(candidates)}
        return self.service.signatures["score_vectors"](**inputs)["scores"]


def _predictions(data: ClickLog, scores: np.ndarray, top_k: int | None) -> pd.DataFrame:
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
