"""Test figures, as JSON: `ours MODEL TEST`, or `peer FOLDER TRAIN TEST`."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import rec_tag
from benchmarks.sets import read_tagged
from rec_tag.cli.quiet import quiet_tensorflow
from rec_tag.data.read_options import ReadOptions
from rec_tag.metrics.calibration import calibration_error
from rec_tag.metrics.classification import ClassificationOutcome
from rec_tag.metrics.tagging import DEPTH, find_hits
from rec_tag.tasks import TASKS
from rec_tag.tasks.click.scoring import outcome
from rec_tag.tasks.tagging.task import outcome_of


def ours(folder: Path, test: Path) -> dict[str, Any]:
    """Throughput counts reading the file, and not loading the model."""
    model = rec_tag.load(folder)
    task, started = model.task, time.perf_counter()
    rows = task.read(test, ReadOptions(), model.service.metadata)
    figures = {"click": _clicks, "tagging": _tags, "classification": _classes}[task.name]
    found = figures(task, model.service, rows)
    speed = len(rows) / (time.perf_counter() - started)
    return {**found, "throughput": speed, "epochs": len(model.history)}


def peer(folder: Path, train: Path, test: Path) -> dict[str, Any]:
    predicted = np.load(folder / "predicted.npy")
    if test.is_dir():
        return {"metrics": outcome(TASKS["click"].read(test, ReadOptions()), predicted).metrics()}
    learned, truth = read_tagged(train, test)
    kept = np.full(len(truth), DEPTH)
    return {"metrics": outcome_of(predicted, kept, truth, learned.counts, len(learned)).metrics()}


def _clicks(task: Any, service: Any, rows: Any) -> dict[str, Any]:
    result, baselines = task.assess(service, rows)
    [baseline] = baselines.values()
    return {"metrics": result.metrics(), "baseline": baseline.metrics()}


def _tags(task: Any, service: Any, rows: Any) -> dict[str, Any]:
    truth = task.truth(service, rows)
    ranked, scores, kept = task.rankings(service, truth)
    training = service.state["counts"].numpy(), service.metadata["training_rows"]
    rules = {"metrics": kept, "at_half": (scores >= 0.5).sum(1), "best_five": 0 * kept + DEPTH}
    hits = find_hits(ranked[:, :DEPTH], truth.labels)
    return {
        **{name: outcome_of(ranked, n, truth, *training).metrics() for name, n in rules.items()},
        "calibration_error": calibration_error(scores[:, :DEPTH], hits),
    }


def _classes(task: Any, service: Any, rows: Any) -> dict[str, Any]:
    truth = task.truth(service, rows)
    probabilities = task.probabilities(service, truth)
    best = probabilities.argmax(1)
    return {
        "metrics": ClassificationOutcome(best, truth.classes).metrics(),
        "calibration_error": calibration_error(probabilities.max(1), best == truth.classes),
    }


if __name__ == "__main__":
    quiet_tensorflow()
    print(json.dumps({"ours": ours, "peer": peer}[sys.argv[1]](*map(Path, sys.argv[2:]))))
