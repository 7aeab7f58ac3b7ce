"""Test figures of click models, as JSON."""

from pathlib import Path
from typing import Any

import numpy as np

import rec_tag
from benchmarks.results import Result
from benchmarks.scoring import main, score_model
from rec_tag.data.read_options import ReadOptions
from rec_tag.tasks import TASKS
from rec_tag.tasks.click.impression_scoring import outcome


def ours(folder: Path, test: Path) -> Result:
    return score_model(folder, test, _figures)


def evaluated(folder: Path, log: Path, every: Path | None = None) -> Result:
    """What `evaluate` gives. Without an interval it lists the new items, and counts no event."""
    return rec_tag.load(folder).evaluate(log, refresh_every=every and str(every))


def peer(folder: Path, train: Path, test: Path) -> Result:
    predicted = np.load(folder / "predicted.npy")
    return {"metrics": outcome(TASKS["click"].read(test, ReadOptions()), predicted).metrics()}


def _figures(task: Any, service: Any, rows: Any) -> Result:
    result, baselines = task.assess(service, rows)
    beside = {name: baseline.metrics() for name, baseline in baselines.items()}
    return {"metrics": result.metrics(), "baselines": beside}


if __name__ == "__main__":
    main(ours=ours, evaluated=evaluated, peer=peer)
