"""Test figures of click models, as JSON."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.results import Result
from benchmarks.scoring import main, score_model
from rec_tag.data.read_options import ReadOptions
from rec_tag.tasks import TASKS
from rec_tag.tasks.click.scoring import outcome


def ours(folder: Path, test: Path) -> Result:
    return score_model(folder, test, _figures)


def peer(folder: Path, train: Path, test: Path) -> Result:
    predicted = np.load(folder / "predicted.npy")
    return {"metrics": outcome(TASKS["click"].read(test, ReadOptions()), predicted).metrics()}


def _figures(task: Any, service: Any, rows: Any) -> Result:
    result, baselines = task.assess(service, rows)
    [baseline] = baselines.values()
    return {"metrics": result.metrics(), "baseline": baseline.metrics()}


if __name__ == "__main__":
    main(ours=ours, peer=peer)
