"""Test figures without times, as JSON: `KIND TRAIN TEST MODEL[:OPTION=VALUE...]`.

Training and scoring go through the user's vector cache, so that a set is encoded only once.
"""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

import rec_tag
from benchmarks.results import Result
from rec_tag.data.read_options import ReadOptions
from rec_tag.metrics.calibration import calibration_error
from rec_tag.metrics.classification import ClassificationOutcome
from rec_tag.registry import parse_spec
from rec_tag.tasks.classification.decision import decide
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.training.run import Run

OUT_OF_SCOPE = "oos"  # CLINC150's name for that class.
ACCURACY_GIVEN_UP = 0.01


def quality(model: rec_tag.Model, test: Path) -> Result:
    truth, predicted, scores = _answers(model, test)
    outcome = ClassificationOutcome(predicted, truth.classes, truth.names)
    return {
        "metrics": outcome.metrics(),
        "validation": model.metrics,
        "lowest_recall": outcome.by_class()["recall"].min(),
        "calibration_error": calibration_error(scores, predicted == truth.classes),
    }


def out_of_scope(model: rec_tag.Model, test: Path) -> Result:
    """With no threshold, and with the one that costs a point of in-scope validation accuracy."""
    truth, predicted, scores = _answers(model, next(test.parent.glob("valid.*")))
    outside = truth.names.index(OUT_OF_SCOPE)
    in_scope = truth.classes != outside
    right = np.sort(scores[in_scope & (predicted == truth.classes)])
    threshold = float(right[int(ACCURACY_GIVEN_UP * in_scope.sum())])

    truth, predicted, scores = _answers(model, test)
    in_scope, results = truth.classes != outside, []
    for each in (0.0, threshold):
        found = np.where(scores < each, outside, predicted) == truth.classes
        shares = {"in_scope": found[in_scope].mean(), "out_of_scope": found[~in_scope].mean()}
        results.append({"threshold": each, **shares})
    return {"thresholds": results}


def _answers(model: rec_tag.Model, path: Path) -> tuple[Corpus, np.ndarray, np.ndarray]:
    task, service = model.task, model.service
    truth = task.truth(service, task.read(path, ReadOptions(), service.metadata))
    raw = service.parts.score_all(Run(), truth.texts)
    predicted, probabilities = decide(raw, tf.constant(truth.texts), service.metadata)
    return truth, predicted.numpy(), probabilities.numpy().max(1)


if __name__ == "__main__":
    kind, train, test, spec = sys.argv[1:]
    name, options = parse_spec(spec)
    measure = {"quality": quality, "out_of_scope": out_of_scope}[kind]
    print(json.dumps(measure(rec_tag.fit(name, train, **options), Path(test))))
