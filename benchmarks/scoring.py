"""What the tasks' scorers share. Each is run as `ours MODEL TEST` or `peer FOLDER TRAIN TEST`."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rec_tag
from benchmarks.results import Result
from rec_tag.cli.quiet import quiet_tensorflow
from rec_tag.data.read_options import ReadOptions


def score_model(folder: Path, test: Path, figures: Callable[[Any, Any, Any], Result]) -> Result:
    """The result of `figures(task, service, rows)`, and the speed of computing it.

    Throughput includes reading the file, but not loading the model.
    """
    model = rec_tag.load(folder)
    task, started = model.task, time.perf_counter()
    rows = task.read(test, ReadOptions(), model.service.metadata)
    found = figures(task, model.service, rows)
    speed = len(rows) / (time.perf_counter() - started)
    return {**found, "throughput": speed, "epochs": len(model.history)}


def main(**scorers: Callable[..., Result]) -> None:
    """Call the scorer that the first argument names with the other arguments, and print JSON."""
    quiet_tensorflow()
    name, *paths = sys.argv[1:]
    print(json.dumps(scorers[name](*map(Path, paths))))
