"""Test figures of click models, as JSON."""

from pathlib import Path
from typing import Any

import numpy as np

import rec_tag
from benchmarks.results import Result
from benchmarks.scoring import main, score_model
from rec_tag.data.read_options import ReadOptions
from rec_tag.tasks import TASKS
from rec_tag.tasks.click.scoring import outcome


def ours(folder: Path, test: Path) -> Result:
    return score_model(folder, test, _figures)


def refreshed(folder: Path, log: Path, every: Path) -> Result:
    """The replay in which the events of earlier intervals are counted."""
    return dict(rec_tag.load(folder).evaluate(log, refresh_every=str(every)))


def items_only(folder: Path, log: Path) -> Result:
    """The replay of a model that is given the log's new items, and counts no new event."""
    model = rec_tag.load(folder)
    if items := min(log.glob("items.*"), default=None):
        model.refresh(items=items)
    return dict(model.evaluate(log))


def peer(folder: Path, train: Path, test: Path) -> Result:
    predicted = np.load(folder / "predicted.npy")
    return {"metrics": outcome(TASKS["click"].read(test, ReadOptions()), predicted).metrics()}


def _figures(task: Any, service: Any, rows: Any) -> Result:
    result, baselines = task.assess(service, rows)
    [baseline] = baselines.values()
    return {"metrics": result.metrics(), "baseline": baseline.metrics()}


if __name__ == "__main__":
    main(ours=ours, refreshed=refreshed, items_only=items_only, peer=peer)
