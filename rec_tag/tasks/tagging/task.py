"""The tagging task: how many tags to keep, the signatures' outputs, and the metrics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NotRequired

import numpy as np
import pandas as pd

from rec_tag.contracts import (
    Attribution,
    Context,
    Metadata,
    Metrics,
    Outcome,
    Recipe,
    Score,
    Service,
    Split,
    Validation,
)
from rec_tag.data.read_options import TAGGING_OPTIONS, ReadOptions
from rec_tag.data.text_samples import tagging_sample
from rec_tag.errors import OptionError
from rec_tag.lazy import tf
from rec_tag.metrics.tagging import (
    DEPTH,
    METRICS,
    UNTAGGED_ROWS,
    PrecisionRecallCurve,
    TaggingOutcome,
    find_hits,
    inverse_propensities,
)
from rec_tag.tasks.documents import occlusion
from rec_tag.tasks.documents.contradictions import report_contradictions
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.cross_validation import held_out_parts, interval
from rec_tag.tasks.documents.min_precision import has_threshold
from rec_tag.tasks.documents.serving import (
    DocumentMetadata,
    TextBatch,
    call_service,
    make_service,
)
from rec_tag.tasks.documents.summary import Answers, summarise_validation
from rec_tag.tasks.documents.task import DocumentTask, labelled_as, report_unanswered
from rec_tag.tasks.tagging.recipe import Ranking, TagOptions, TagScorer
from rec_tag.tasks.tagging.thresholds import Thresholds, apply_thresholds, tune_thresholds


class TagMetadata(DocumentMetadata):
    tags: int  # How many there are.
    max_tags: int  # How many of them the signatures rank.
    threshold: float | None
    best_tag_threshold: NotRequired[float]  # Format 1 has `min_tags` in its place.


type TagService = Service[TagMetadata]


class TagAnswers(NamedTuple):
    """What a model says of each labelled row."""

    truth: Corpus
    ranked: np.ndarray  # [N, K] tag numbers. -1 fills a row that has fewer.
    scores: np.ndarray  # [N, K]
    kept: np.ndarray  # [N]: how many of them the model keeps.


class TaggingTask(DocumentTask[Recipe[Corpus], TagScorer, Thresholds, TagMetadata]):
    name = "tagging"
    metrics = METRICS
    metric = "precision@1"
    headline = ("precision@1", "recall@5", "ndcg@5", "psp@5", "set_f1", "micro_f1")
    reading_options = TAGGING_OPTIONS
    real_data_hint = (
        "For real data, give --data a table with the columns text and tags, or a Stack Exchange "
        "dump from https://archive.org/details/stackexchange."
    )
    multi_label = True

    def metric_for(self, metrics: Metrics, options: Mapping[str, Any] = {}) -> str:
        """Where some rows have no tag, a model must also know when to keep none."""
        return "micro_f1" if UNTAGGED_ROWS in metrics else self.metric

    def scores(
        self, metrics: Metrics, chance: Metrics, options: Mapping[str, Any], rows: int
    ) -> dict[str, Score]:
        tagged = rows - metrics.get(UNTAGGED_ROWS, 0)
        main = self.metric if has_threshold(options) else self.metric_for(metrics)
        sizes = {main: rows} | {self.metric: tagged}
        return {
            name: Score(name, metrics[name], chance[name], size)
            for name, size in sizes.items()
            if name in metrics
        }

    def headline_for(self, metrics: Metrics) -> tuple[str, ...]:
        if UNTAGGED_ROWS in metrics:
            return "micro_f1", "micro_precision", "micro_recall", "macro_f1", "precision@1"
        return super().headline_for(metrics)

    def notes_for(self, metrics: Metrics) -> list[str]:
        if UNTAGGED_ROWS not in metrics:
            return []
        return [
            f"{metrics[UNTAGGED_ROWS]:,.0f} rows have no tag. A tag kept for one is an error in "
            "the micro, macro and set metrics. Ranking metrics such as precision@1 leave them out."
        ]

    def sample(self, read_options: ReadOptions = ReadOptions()) -> Corpus:
        return self.read(tagging_sample(), read_options)

    def validate(
        self, context: Context, recipe: Recipe[Corpus], scorer: TagScorer, split: Split[Corpus]
    ) -> Validation[Thresholds, TagMetadata]:
        """Ranking is the costly part, so one pass serves both the tuning and the metrics."""
        options, train, truth = _options(recipe), split.pooled.train, split.pooled.valid
        k = min(options.max_tags, len(train.names))
        if any(truth.documents.labels or ()):  # Where tags are rare, the split may have drawn none.
            truth = labelled_as(truth, train.names)
        parts = held_out_parts(context, recipe, scorer, split)
        ranking = _joined([each.rank_rows(context, rows, k) for each, rows in parts])
        # Folds test every row, which says more than the first fold's own calibration.
        is_calibrated = split.pooled is split and scorer.is_calibrated()
        tuned = tune_thresholds(options, ranking, truth.labels, is_calibrated)
        tags, scores, kept = map(np.asarray, apply_thresholds(ranking, truth.contents, tuned))
        report_unanswered(kept > 0, "tag")
        report_contradictions(find_hits(tags[:, :1], truth.labels)[:, 0], scores[:, 0])

        service = self.serve(context, recipe, scorer, train, tuned)
        outcome, baselines = _outcomes(service, tags, kept, truth)
        metrics = outcome.metrics()
        bounds = interval(split, self.metric_for(metrics), metrics, np.ones(len(truth)))
        answers = TagAnswers(truth, tags, scores, kept)
        return Validation(tuned, service, outcome, baselines, answers, bounds)

    def summarise(self, train: Corpus, answers: TagAnswers) -> Metadata:
        given = Answers(answers.ranked, answers.scores, answers.kept)
        return {"validation": summarise_validation(train, answers.truth, given, self.multi_label)}

    def serve(
        self,
        context: Context,
        recipe: Recipe[Corpus],
        scorer: TagScorer,
        data: Corpus,
        tuned: Thresholds,
    ) -> TagService:
        k = min(_options(recipe).max_tags, len(data.names))

        def answer(batch: TextBatch, names: tf.Variable) -> dict[str, tf.Tensor]:
            tags, scores, count = apply_thresholds(
                scorer.rank_batch(batch, k), batch.contents, tuned
            )
            tags = tf.where(tags >= 0, tf.gather(names, tf.maximum(tags, 0)), "")
            return {
                "tags": tf.ensure_shape(tags, [None, k]),
                "scores": tf.ensure_shape(scores, [None, k]),
                "count": count,
            }

        return make_service(answer, scorer, data, {**tuned, "max_tags": k, "tags": len(data.names)})

    def predict(self, service: TagService, data: Corpus, top_k: int | None) -> pd.DataFrame:
        if top_k and service.metadata["max_tags"] < min(top_k, service.metadata["tags"]):
            raise OptionError(
                f"--top-k can't be {top_k}: this model ranks {service.metadata['max_tags']} tags. "
                "Train it with a higher --max-tags."
            )

        def keep(outputs: dict[str, np.ndarray]) -> list[np.ndarray]:
            counts = (outputs["tags"][:, :top_k] != b"").sum(1) if top_k else outputs["count"]
            rows = list(enumerate(counts))
            tags = ([tag.decode() for tag in outputs["tags"][row, :n]] for row, n in rows)
            scores = (outputs["scores"][row, :n].tolist() for row, n in rows)
            return [np.fromiter(tags, object), np.fromiter(scores, object)]

        tags, scores = call_service(service, data, keep)
        return pd.DataFrame({"id": data.documents.ids, "tags": tags, "scores": scores})

    def rankings(self, service: TagService, data: Corpus) -> list[np.ndarray]:
        """Tag numbers and scores [N, K], and how many of them the model keeps, [N]."""
        numbers = pd.Index(service.state["names"].numpy())

        def keep(outputs: dict[str, np.ndarray]) -> list[np.ndarray]:
            tags = numbers.get_indexer(outputs["tags"].ravel()).astype(np.int32)
            return [tags.reshape(outputs["tags"].shape), outputs["scores"], outputs["count"]]

        return call_service(service, data, keep)

    def best_labels(self, service: TagService, data: Corpus, k: int) -> list[np.ndarray]:
        tags, scores, kept = self.rankings(service, data)
        return [tags[:, :k], scores[:, :k], np.minimum(kept, k)]

    def answers(self, service: TagService, data: Corpus) -> TagAnswers:
        truth = self.truth(service, data)
        return TagAnswers(truth, *self.rankings(service, truth))

    def explain(
        self, service: TagService, given: Any, target: str | None, top_k: int
    ) -> list[Attribution]:
        row, names = self.one_row(service, given), service.state["names"].numpy()
        if target is None:
            [best] = call_service(service, row, lambda outputs: [outputs["tags"][:, :top_k]])
            labels = [tag for tag in pd.Index(names).get_indexer(best[0]) if tag >= 0]
        else:
            labels = [occlusion.label_number(service, target)]

        def scores(outputs: dict[str, np.ndarray], labels: Sequence[int]) -> np.ndarray:
            """A tag that has dropped off the list counts as the list's last."""
            places = outputs["tags"][:, :, None] == names[labels]  # [B, K, n]
            listed = outputs["scores"][:, :, None]
            return np.where(places, listed, listed[:, -1:]).max(1)

        return occlusion.attributions(service, row, labels, scores)

    def assess(self, service: TagService, data: Corpus) -> tuple[Outcome, dict[str, Outcome]]:
        truth, ranked, _, kept = self.answers(service, data)
        return _outcomes(service, ranked, kept, truth)

    def precision_recall(self, service: TagService, data: Corpus) -> pd.DataFrame:
        """`precision` and `recall` of the tags that reach each `threshold`."""
        truth, ranked, scores, _ = self.answers(service, data)
        curve = PrecisionRecallCurve.of(
            scores, find_hits(ranked, truth.labels), np.diff(truth.labels.indptr)
        )
        table = {
            "threshold": curve.thresholds,
            "precision": curve.precision,
            "recall": curve.recall,
        }
        return pd.DataFrame(table)


def _joined(parts: list[Ranking]) -> Ranking:
    tags, scores, kept = zip(*parts, strict=True)
    counts = None if kept[0] is None else np.concatenate(kept)
    return Ranking(np.concatenate(tags), np.concatenate(scores), counts)


def outcome_of(
    ranked: np.ndarray, kept: np.ndarray, truth: Corpus, counts: np.ndarray, rows: int
) -> TaggingOutcome:
    """`counts` says how many of the training `rows` had each tag."""
    weights = inverse_propensities(np.pad(counts, (0, len(truth.names) - len(counts))), rows)
    return TaggingOutcome.of(ranked[:, : max(DEPTH, kept.max())], kept, truth.labels, weights)


def _outcomes(
    service: TagService, ranked: np.ndarray, kept: np.ndarray, truth: Corpus
) -> tuple[Outcome, dict[str, Outcome]]:
    counts, rows = service.state["counts"].numpy(), service.metadata["training_rows"]
    usual = max(round(counts.sum() / rows), 1)
    frequent = np.tile(np.argsort(-counts, kind="stable")[: max(DEPTH, usual)], (len(truth), 1))
    baseline = outcome_of(frequent, np.full(len(truth), usual), truth, counts, rows)
    return outcome_of(ranked, kept, truth, counts, rows), {"most frequent tags": baseline}


def _options(recipe: Recipe[Corpus]) -> TagOptions:
    return recipe if isinstance(recipe, TagOptions) else TagOptions()
