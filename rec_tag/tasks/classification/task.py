"""The classification task: calibration, the signatures' outputs, and the metrics."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from rec_tag.contracts import Attribution, Context, Metadata, Outcome, Service, Split, Validation
from rec_tag.data.read_options import ReadOptions
from rec_tag.data.text_samples import classification_sample
from rec_tag.errors import OptionError
from rec_tag.lazy import tf
from rec_tag.metrics.calibration import MIN_PROBABILITY, best_temperature
from rec_tag.metrics.classification import ClassificationOutcome
from rec_tag.tasks.classification.recipe import ClassScorer
from rec_tag.tasks.documents import occlusion
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.serving import (
    call_scorer,
    call_service,
    call_texts,
    label_names,
    make_service,
)
from rec_tag.tasks.documents.task import DocumentTask

# One number is tuned: more rows would only cost time, and fewer would say nothing.
MIN_CALIBRATION_ROWS, MAX_CALIBRATION_ROWS = 20, 2000


class ClassificationTask(DocumentTask):
    name = "classification"
    metric = "accuracy"
    metrics = headline = ("accuracy", "macro_f1")
    reading_options = ("text", "target", "id", "encoding")
    real_data_hint = (
        "For real data, give --data a table with the columns text and label, "
        "or a folder with a subfolder of text files for each class."
    )
    multi_label = False

    def sample(self) -> Corpus:
        return self.read(classification_sample(), ReadOptions())

    def validate(
        self, context: Context, recipe: object, scorer: ClassScorer, split: Split[Corpus]
    ) -> Validation:
        sample = split.valid.sample(MAX_CALIBRATION_ROWS, context.rng("calibration rows"))
        tuned = {"temperature": _temperature(scorer, sample)}
        service = self.serve(context, recipe, scorer, split.train, tuned)
        return Validation(tuned, service, *self.assess(service, split.valid))

    def serve(
        self, context: Context, recipe: object, scorer: ClassScorer, data: Corpus, tuned: Metadata
    ) -> Service:
        def answer(texts: tf.Tensor, names: tf.Variable) -> dict[str, tf.Tensor]:
            raw = tf.ensure_shape(scorer.probabilities(texts), [None, len(data.names)])
            logits = tf.math.log(tf.maximum(raw, MIN_PROBABILITY)) / tuned["temperature"]
            label = tf.gather(names, tf.argmax(raw, axis=1))
            return {"label": label, "probabilities": tf.nn.softmax(logits)}

        # Clients need the order of `probabilities`.
        return make_service(answer, scorer, data, {**tuned, "classes": list(data.names)})

    def predict(self, service: Service, data: Corpus, top_k: int | None) -> pd.DataFrame:
        if top_k is not None:
            raise OptionError("--top-k doesn't apply to a classification model.")
        classes, scores = _best_classes(service, data)
        labels = np.array(label_names(service), object)[classes]
        return pd.DataFrame({"id": data.documents.ids, "label": labels, "score": scores})

    def probabilities(self, service: Service, data: Corpus) -> np.ndarray:
        """[N, classes], in the order of `service.facts["classes"]`."""
        return call_service(service, data, lambda outputs: [outputs["probabilities"]])[0]

    def explain(
        self, service: Service, given: Any, target: str | None, top_k: int
    ) -> list[Attribution]:
        text = self.one_text(service, given)
        if target is None:
            [best] = call_texts(service, [text], lambda out: [out["probabilities"].argmax(1)])
        labels = best if target is None else [occlusion.label_number(service, target)]
        return occlusion.attributions(
            service, text, list(labels), lambda outputs, labels: outputs["probabilities"][:, labels]
        )

    def assess(self, service: Service, data: Corpus) -> tuple[Outcome, dict[str, Outcome]]:
        truth = self.truth(service, data)
        frequent = np.full(len(truth), service.state["counts"].numpy().argmax())
        outcome = ClassificationOutcome(_best_classes(service, truth)[0], truth.classes)
        return outcome, {"most frequent class": ClassificationOutcome(frequent, truth.classes)}


def _temperature(scorer: ClassScorer, valid: Corpus) -> float:
    known = valid.classes >= 0
    if known.sum() < MIN_CALIBRATION_ROWS:
        return 1.0
    probabilities = call_scorer(scorer.probabilities, valid.texts[known])
    return best_temperature(probabilities, valid.classes[known])


def _best_classes(service: Service, data: Corpus) -> list[np.ndarray]:
    numbers = pd.Index(service.state["names"].numpy())

    def keep(outputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        return [
            numbers.get_indexer(outputs["label"]),
            outputs["probabilities"].max(1).astype(float),
        ]

    return call_service(service, data, keep)
