"""Test figures of taggers, as JSON."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import rec_tag
from benchmarks.results import Result
from benchmarks.scoring import main, score_model
from benchmarks.tagging.sets import read_tagged
from rec_tag.metrics.calibration import calibration_error
from rec_tag.metrics.tagging import DEPTH, find_hits
from rec_tag.registry import parse_spec
from rec_tag.tasks.tagging.task import outcome_of


def ours(folder: Path, test: Path) -> Result:
    return score_model(folder, test, _figures)


def peer(folder: Path, train: Path, test: Path) -> Result:
    predicted = np.load(folder / "predicted.npy")
    training, truth = read_tagged(train, test)
    kept = np.full(len(truth), DEPTH)
    return {"metrics": outcome_of(predicted, kept, truth, training.counts, len(training)).metrics()}


def quality(train: Path, test: Path, spec: Path) -> Result:
    name, options = parse_spec(str(spec))
    model = rec_tag.fit(name, train, **options)
    return {"metrics": model.evaluate(test), "validation": model.metrics}


def untagged(folder: Path, table: Path) -> Result:
    tags = rec_tag.load(folder).predict(pd.read_csv(table)["text"].tolist())["tags"]
    return {"untagged": (tags.map(len) == 0).mean()}


def _figures(task: Any, service: Any, rows: Any) -> Result:
    truth = task.truth(service, rows)
    ranked, scores, kept = task.rankings(service, truth)
    training = service.state["counts"].numpy(), service.metadata["training_rows"]
    rules = {"metrics": kept, "at_half": (scores >= 0.5).sum(1), "best_five": 0 * kept + DEPTH}
    rules["best_kept"] = np.maximum(kept, 1)
    hits = find_hits(ranked[:, :DEPTH], truth.labels)
    return {
        **{name: outcome_of(ranked, n, truth, *training).metrics() for name, n in rules.items()},
        "calibration_error": calibration_error(scores[:, :DEPTH], hits),
        "untagged": (kept == 0).mean(),
    }


if __name__ == "__main__":
    main(ours=ours, peer=peer, quality=quality, untagged=untagged)
