"""What the tasks' scorers share. Each is run as `ours MODEL TEST` or `peer FOLDER TRAIN TEST`."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rec_tag
from benchmarks.peers.rate import ENOUGH_SECONDS, median_seconds
from benchmarks.results import Result
from rec_tag.cli.quiet import quiet_tensorflow
from rec_tag.data.read_options import ReadOptions


def score_model(folder: Path, test: Path, figures: Callable[[Any, Any, Any], Result]) -> Result:
    """The result of `figures(task, service, rows)`, and the rows a second of `predict`.

    That includes reading the file, but not loading the model. A slow model's first pass, which
    gave the figures, counts as its `predict`.
    """
    model = rec_tag.load(folder)
    task, started = model.task, time.perf_counter()
    rows = task.read(test, ReadOptions(), model.service.metadata)
    found = figures(task, model.service, rows)
    if (seconds := time.perf_counter() - started) < ENOUGH_SECONDS:
        seconds, _ = median_seconds(lambda: model.predict(test))
    return {**found, "throughput": len(rows) / seconds, "epochs": len(model.history)}


def main(**scorers: Callable[..., Result]) -> None:
    """Call the scorer that the first argument names with the other arguments, and print JSON."""
    quiet_tensorflow()
    name, *paths = sys.argv[1:]
    print(json.dumps(scorers[name](*map(Path, paths))))
