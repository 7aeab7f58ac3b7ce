"""Comparing models that are trained already."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rec_tag import api
from rec_tag.comparison.metric import shared_metric
from rec_tag.errors import OptionError
from rec_tag.keywords import AnyPath, source_and_options
from rec_tag.metrics import intervals
from rec_tag.registry import entries
from rec_tag.report.comparison import Comparison
from rec_tag.report.page import Report
from rec_tag.trained.model import Model

type SavedModel = Model | AnyPath


def is_saved(model: object) -> bool:
    """A model's name wins over a folder of that name, which can be written as ./NAME."""
    if not isinstance(model, str):
        return isinstance(model, Model | os.PathLike)
    name = model.partition(":")[0]
    is_path = "/" in name or Path(model).is_dir()
    return is_path and name not in (entry.name for entry in entries())


def compare_saved(
    given: Sequence[SavedModel], test: Any, seed: int, page: Report, options: dict[str, Any]
) -> Comparison:
    """The arguments are those of `compare`. Each model reads `test` by its own columns."""
    api.require_seed(seed)
    models = _by_name(given)
    task = next(iter(models.values())).task
    if any(model.task is not task for model in models.values()):
        tasks = ", ".join(f"{name} ({model.task.name})" for name, model in models.items())
        raise OptionError(f"Give models of one task, not: {tasks}.")
    source, read_options = source_and_options(task, test, options)
    source = task.scored_source(source)
    services = [model.service for model in models.values()]
    data = [task.read(source, read_options, service.metadata) for service in services]

    outcomes, baselines = zip(*task.assess_together(services, data), strict=True)
    runs = dict(zip(models, outcomes, strict=True)) | baselines[-1]
    trained_with = (model.manifest.options for model in models.values())
    metric = shared_metric(task, outcomes[0].metrics(), trained_with)
    by_seed = {name: [outcome] for name, outcome in runs.items()}
    table = intervals.by_bootstrap(by_seed, metric, np.random.default_rng(seed))
    comparison = Comparison.of(table, task, metric)
    comparison.attrs["notes"] += [_describe(name, model) for name, model in models.items()]
    if page:
        page.compared(comparison, "the test data")
        for (name, model), rows in zip(models.items(), data, strict=True):
            page.examine(name, task, model.service, rows, model.history)
        page.write(task, data[-1])
    return comparison


def _by_name(given: Sequence[SavedModel]) -> dict[str, Model]:
    """A model goes by its version's folder or, if it was never saved, by its name and place."""
    models = [each if isinstance(each, Model) else api.load(each) for each in given]
    return {
        str(model.path or f"{model.manifest.model} #{place}"): model
        for place, model in enumerate(models, 1)
    }


def _describe(name: str, model: Model) -> str:
    manifest = model.manifest
    if manifest.trained_at is None or manifest.data_fingerprint is None:
        return f"{name}: {manifest.model}, saved in format {manifest.format_version}."
    time = manifest.trained_at[:16].replace("T", " ")
    return (
        f"{name}: {manifest.model}, trained at {time} UTC on {manifest.rows:,} rows with the "
        f"fingerprint {manifest.data_fingerprint[:12]}."
    )
