"""The classification task: the signatures' outputs, predictions and metrics."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, NotRequired

import numpy as np
import pandas as pd

from rec_tag import text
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
from rec_tag.data.read_options import DOCUMENT_OPTIONS, ReadOptions
from rec_tag.data.text_samples import classification_sample
from rec_tag.errors import OptionError
from rec_tag.lazy import tf
from rec_tag.metrics.classification import METRICS, NO_CLASS, ClassificationOutcome
from rec_tag.metrics.intervals import wilson_interval
from rec_tag.progress import logger
from rec_tag.tasks.classification.decision import Decision, decide, tune_temperature
from rec_tag.tasks.classification.recipe import ClassOptions, ClassScorer
from rec_tag.tasks.documents import occlusion
from rec_tag.tasks.documents.contradictions import report_contradictions
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.cross_validation import held_out_parts, interval
from rec_tag.tasks.documents.min_precision import has_threshold, precise_threshold
from rec_tag.tasks.documents.serving import (
    DocumentMetadata,
    TextBatch,
    call_service,
    label_names,
    make_service,
)
from rec_tag.tasks.documents.summary import Answers, summarise_validation
from rec_tag.tasks.documents.task import DocumentTask, labelled_as, report_unanswered

# Validation holds so many rows, and so many rows times classes, at once.
MAX_ROWS, MAX_SCORES = 20_000, 10_000_000


class ClassMetadata(DocumentMetadata):
    classes: list[str]  # Clients need the order of `probabilities`.
    temperature: float
    threshold: NotRequired[float]  # Format 1 has none.


type ClassService = Service[ClassMetadata]


class ClassAnswers(NamedTuple):
    """What a model says of each labelled row."""

    truth: Corpus
    predicted: np.ndarray  # [N] class numbers, or NO_CLASS.
    best: np.ndarray  # [N]: the same, but also below the threshold. Only a blank text has none.
    scores: np.ndarray  # [N]: the best probability.


class ClassificationTask(DocumentTask[Recipe[Corpus], ClassScorer, Decision, ClassMetadata]):
    name = "classification"
    metrics = METRICS
    metric = "accuracy"
    headline = ("accuracy", "balanced_accuracy", "macro_f1")
    reading_options = DOCUMENT_OPTIONS
    real_data_hint = (
        "For real data, give --data a table with the columns text and label, "
        "or a folder with a subfolder of text files for each class."
    )
    multi_label = False

    def metric_for(self, metrics: Metrics, options: Mapping[str, Any] = {}) -> str:
        return "balanced_accuracy" if options.get("class_weight") == "balanced" else self.metric

    def scores(
        self, metrics: Metrics, chance: Metrics, options: Mapping[str, Any], rows: int
    ) -> dict[str, Score]:
        main = self.metric_for(metrics, options)
        if has_threshold(options):  # It is judged by the answers that it gives.
            answers = round(rows * metrics["coverage"])
            least = wilson_interval(metrics["precision"], answers)[0] if answers else 0.0
            # How many it gives can be compared only under the same demand.
            demand = f"{main} at {options.get('threshold')}, {options.get('min_precision')}"
            return {
                main: Score("precision", least, chance[main], rows),
                demand: Score(main, metrics[main], chance[main] * metrics["coverage"], rows),
            }
        # Accuracy hardly falls if a model forgets a rare class. That class's rows set the noise.
        largest = max(chance["accuracy"], 0.5)
        sizes = {"accuracy": rows, "balanced_accuracy": 4 * largest * (1 - largest) * rows}
        return {
            name: Score(name, metrics[name], chance[name], sizes[name])
            for name in (main, "balanced_accuracy")
            if name in metrics
        }

    def headline_for(self, metrics: Metrics) -> tuple[str, ...]:
        return METRICS if metrics.get("coverage", 1) < 1 else super().headline_for(metrics)

    def sample(self, read_options: ReadOptions = ReadOptions()) -> Corpus:
        return self.read(classification_sample(), read_options)

    def validate(
        self, context: Context, recipe: Recipe[Corpus], scorer: ClassScorer, split: Split[Corpus]
    ) -> Validation[Decision, ClassMetadata]:
        """Scoring is the costly part, so one pass serves both the tuning and the metrics."""
        options, train, truth = _options(recipe), split.pooled.train, split.pooled.valid
        _require_shared_terms(scorer, train)
        truth = labelled_as(truth, train.names) if len(truth) else truth
        raw_scores = _raw_scores(context, recipe, scorer, split)
        temperature, best, scores = _calibrate(context, options, raw_scores, train, truth)
        threshold = options.threshold or 0.0
        if options.min_precision is not None:
            given, right = best != NO_CLASS, best == truth.classes
            threshold = precise_threshold(
                scores[given, None], right[given, None], options.min_precision
            )
        predicted = np.where(scores < threshold, NO_CLASS, best)
        report_unanswered(predicted != NO_CLASS, "class")
        report_contradictions(best == truth.classes, scores)

        decision = Decision(temperature=temperature, threshold=threshold)
        service = self.serve(context, recipe, scorer, train, decision)
        outcome, baselines = _outcomes(service, predicted, truth)
        if len(outcome):
            logger.info(outcome.weakest_classes())
        metrics = outcome.metrics()
        weights = options.class_weights(truth)[truth.classes] if len(truth) else np.zeros(0)
        bounds = interval(split, self.metric_for(metrics, vars(options)), metrics, weights)
        answers = ClassAnswers(truth, predicted, best, scores)
        return Validation(decision, service, outcome, baselines, answers, bounds)

    def summarise(self, train: Corpus, answers: ClassAnswers) -> Metadata:
        truth, predicted, best, scores = answers
        given = Answers(best[:, None], scores[:, None], (predicted != NO_CLASS).astype(int))
        return {"validation": summarise_validation(train, truth, given, self.multi_label)}

    def serve(
        self,
        context: Context,
        recipe: Recipe[Corpus],
        scorer: ClassScorer,
        data: Corpus,
        tuned: Decision,
    ) -> ClassService:
        def answer(batch: TextBatch, names: tf.Variable) -> dict[str, tf.Tensor]:
            raw = tf.ensure_shape(scorer.score_batch(batch), [None, len(data.names)])
            raw = _weighted(raw, _options(recipe), data)
            classes, probabilities = decide(raw, batch.contents, tuned)
            label = tf.where(classes == NO_CLASS, "", tf.gather(names, tf.maximum(classes, 0)))
            return {"label": label, "probabilities": probabilities}

        return make_service(answer, scorer, data, {**tuned, "classes": list(data.names)})

    def predict(self, service: ClassService, data: Corpus, top_k: int | None) -> pd.DataFrame:
        classes, ranked, scores = _ranked_classes(service, data, top_k or 1)
        names = np.array([*label_names(service), None], object)  # NO_CLASS picks the last.
        labels = pd.Series(names[classes], dtype=object)  # As `str`, None would become NaN.
        table = pd.DataFrame({"id": data.documents.ids, "label": labels, "score": scores[:, 0]})
        if top_k is None:
            return table
        best, chances = names[ranked].tolist(), scores.tolist()
        for row in _blank_rows(data, classes):
            best[row], chances[row] = [], []
        return table.assign(labels=best, scores=chances)

    def probabilities(self, service: ClassService, data: Corpus) -> np.ndarray:
        """[N, classes], in the order of `service.metadata["classes"]`."""
        return call_service(service, data, lambda outputs: [outputs["probabilities"]])[0]

    def best_labels(self, service: ClassService, data: Corpus, k: int) -> list[np.ndarray]:
        predicted, ranked, scores = _ranked_classes(service, data, k)
        return [ranked, scores, (predicted != NO_CLASS).astype(int)]

    def answers(self, service: ClassService, data: Corpus) -> ClassAnswers:
        truth = self.truth(service, data)
        predicted, ranked, scores = _ranked_classes(service, truth, 1)
        ranked[_blank_rows(truth, predicted)] = NO_CLASS
        return ClassAnswers(truth, predicted, ranked[:, 0], scores[:, 0])

    def explain(
        self, service: ClassService, given: Any, target: str | None, top_k: int
    ) -> list[Attribution]:
        row = self.one_row(service, given)
        if target is None:
            [best] = call_service(service, row, lambda out: [out["probabilities"].argmax(1)])
        labels = best if target is None else [occlusion.label_number(service, target)]
        return occlusion.attributions(
            service, row, list(labels), lambda outputs, labels: outputs["probabilities"][:, labels]
        )

    def assess(
        self, service: ClassService, data: Corpus
    ) -> tuple[ClassificationOutcome, dict[str, Outcome]]:
        truth = self.truth(service, data)
        return _outcomes(service, _ranked_classes(service, truth, 1)[0], truth)


def _require_shared_terms(scorer: ClassScorer, train: Corpus) -> None:
    has_one_each = len(np.unique(train.duplicates)) <= np.count_nonzero(train.counts)
    if scorer.needs_shared_terms and has_one_each:
        raise OptionError(
            "With one example a class, this model has nothing to learn from: for privacy it "
            "leaves out the terms that only one text has. Give --keep-single-terms if the "
            "texts are public, or use classifier with an encoder."
        )


def _raw_scores(
    context: Context, recipe: Recipe[Corpus], scorer: ClassScorer, split: Split[Corpus]
) -> Callable[[np.ndarray], np.ndarray]:
    """From rows of `split.pooled.valid` to their probabilities before calibration, [N, C]."""
    if split.pooled is split:  # A user's validation data may be too large to score at once.
        return lambda rows: scorer.score_rows(context, split.valid.take(rows))
    parts = held_out_parts(context, recipe, scorer, split)
    scores = [each.score_rows(context, rows) for each, rows in parts]
    return lambda rows: np.concatenate(scores)[rows]


def _calibrate(
    context: Context,
    options: ClassOptions,
    raw_scores: Callable[[np.ndarray], np.ndarray],
    train: Corpus,
    truth: Corpus,
) -> tuple[float, np.ndarray, np.ndarray]:
    """The temperature, and under it each validation row's class and best probability."""
    predicted, scores = np.empty(len(truth), int), np.empty(len(truth), np.float32)
    decision = Decision(temperature=1.0, threshold=0.0)
    order = context.rng("calibration rows").permutation(len(truth))
    step = min(MAX_ROWS, MAX_SCORES // len(train.names))
    for start in range(0, len(truth), step):
        rows = order[start : start + step]
        raw = _weighted(raw_scores(rows), options, train)
        if start == 0:
            weights = options.class_weights(train)
            decision["temperature"] = tune_temperature(raw, truth.classes[rows], weights)
        predicted[rows], probabilities = decide(raw, tf.constant(truth.contents[rows]), decision)
        scores[rows] = np.max(probabilities, axis=1)
    return decision["temperature"], predicted, scores


def _blank_rows(data: Corpus, classes: np.ndarray) -> np.ndarray:
    """Only the texts that got no class are cleaned again."""
    unanswered = np.flatnonzero(classes == NO_CLASS)
    texts = Corpus(data.documents.take(unanswered)).contents
    return unanswered[text.is_blank(tf.constant(texts, tf.string))]


def _weighted(raw: tf.Tensor, options: ClassOptions, train: Corpus) -> tf.Tensor:
    """By Bayes's rule, what a calibrated model would say had it learned with class weights."""
    if options.class_weight is None or options.weighs_classes:
        return raw
    return raw * options.class_weights(train)


def _ranked_classes(service: ClassService, data: Corpus, k: int) -> list[np.ndarray]:
    """Each row's answer [N], and its best classes and their probabilities, [N, k]."""
    numbers = pd.Index(service.state["names"].numpy())

    def keep(outputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        scores, ranked = tf.math.top_k(outputs["probabilities"], min(k, len(numbers)))
        return [numbers.get_indexer(outputs["label"]), ranked.numpy(), scores.numpy().astype(float)]

    numbers.get_indexer([b""])  # Builds the index's hash table before several threads read it.
    return call_service(service, data, keep)


def _outcomes(
    service: ClassService, predicted: np.ndarray, truth: Corpus
) -> tuple[ClassificationOutcome, dict[str, Outcome]]:
    frequent = np.full(len(truth), service.state["counts"].numpy().argmax())
    baseline = ClassificationOutcome(frequent, truth.classes, truth.names)
    baselines: dict[str, Outcome] = {"most frequent class": baseline} if len(truth) else {}
    return ClassificationOutcome(predicted, truth.classes, truth.names), baselines


def _options(recipe: Recipe[Corpus]) -> ClassOptions:
    return recipe if isinstance(recipe, ClassOptions) else ClassOptions()
