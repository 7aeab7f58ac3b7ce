"""`fit`, `load` and `build`: the functions that wire the package together."""

from __future__ import annotations

import hashlib
import os
from dataclasses import fields, replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

import rec_tag.models  # noqa: F401  Registers the built-in models.
from rec_tag import progress
from rec_tag.contracts import Recipe, Split, Task
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import OptionError
from rec_tag.export import versions
from rec_tag.export.manifest import Manifest
from rec_tag.export.requirements import Requirements, check_requirements, read_requirements
from rec_tag.files import require_writable
from rec_tag.lazy import keras
from rec_tag.learning import learn
from rec_tag.progress import logger
from rec_tag.registry import lookup
from rec_tag.report.page import Report
from rec_tag.tasks import TASKS
from rec_tag.trained import MODEL_CLASSES
from rec_tag.trained.model import Model, source_and_options

AnyPath: TypeAlias = str | os.PathLike[str]


def fit(
    model: str,
    data: Any = None,
    *,
    valid: Any = None,
    seed: int = 0,
    out: AnyPath | None = None,
    resume: bool = False,
    require: Requirements = None,
    keep: int | None = None,
    report: AnyPath | None = None,
    tensorboard: AnyPath | None = None,
    mixed_precision: bool = False,
    verbose: bool = True,
    **options: Any,
) -> Model:
    """Train `model` on a path, a DataFrame or a download's name; with none, on a generated sample.

    `options` are the model's own, and those that say how to read the data. With `out` the model
    is also saved there, and until then each epoch leaves a checkpoint that `resume` goes on from.
    `require`, such as "auc=0.6", holds back a model that falls short on validation data.
    """
    entry = lookup(model)
    task = TASKS[entry.task]
    reading_options, model_options = part_options(options)
    recipe = entry.configure(model_options)
    source, read_options = source_and_options(task, data, reading_options)
    required = read_requirements(require, task)
    base, logs = (None if path is None else Path(path).expanduser() for path in (out, tensorboard))
    _check_plan(task, seed, base, resume, keep, logs)
    page = Report(report, f"Training {model}")

    with progress.shown(verbose):
        with page.recording_notes():
            rows = read_training_data(task, source, read_options)
            valid = None if valid is None else task.read_eval_data(rows, valid, read_options)
            split = task.split(rows, valid, seed)
        from rec_tag.training.start import started_run

        fingerprint = partial(_fingerprint, task, recipe, split, seed)
        with started_run(seed, base, resume, fingerprint, mixed_precision, logs) as run:
            trained = learn(entry, recipe, split, run, page, generated=source is None)
            if run.loop.cluster.is_chief:
                page.write(trained.task, rows)
                _warn_if_beaten(trained)
                check_requirements(trained.metrics, required)
                if base is not None:
                    trained.save(base, keep)
    return trained


def load(path: AnyPath) -> Model:
    """Open a saved version, or the newest version in a base path."""
    folder = versions.resolve(Path(path).expanduser())
    manifest = Manifest.read(folder)
    from rec_tag.export.saved_model import read_service

    model = MODEL_CLASSES[manifest.task](manifest, read_service(folder, manifest.facts))
    model.path = folder
    return model


def build(model: str, data: Any = None, **options: Any) -> keras.Model:
    """The untrained Keras net. `data` sets its sizes; without it the generated sample does."""
    entry = lookup(model)
    task = TASKS[entry.task]
    reading_options, model_options = part_options(options)
    source, read_options = source_and_options(task, data, reading_options)
    return entry.configure(model_options).untrained(read_training_data(task, source, read_options))


def part_options(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that say how to read the data, and the rest."""
    names = {field.name for field in fields(ReadOptions)}
    read_options = {name: value for name, value in options.items() if name in names}
    return read_options, {name: value for name, value in options.items() if name not in names}


def read_training_data(task: Task, source: Any, read_options: ReadOptions) -> Any:
    if source is not None:
        return task.read(task.resolve_splits(source)[0], replace(read_options, since=None))
    if read_options.items is not None or read_options != ReadOptions():
        raise OptionError("There are options for reading data, but no data. Add --data.")
    logger.info("No data was given, so this trains on a built-in generated sample.")
    return task.sample()


def _check_plan(
    task: Task, seed: int, base: Path | None, resume: bool, keep: int | None, logs: Path | None
) -> None:
    """What can be found wrong before the work starts."""
    if not isinstance(seed, Integral) or seed < 0:
        raise OptionError(f"--seed can't be {seed!r}. It should be a whole number, 0 or more.")
    if base is not None:
        versions.require_base_path(base, task.name, keep)
    elif resume or keep is not None:
        raise OptionError("resume and keep need `out`, the folder to save to.")
    if logs is not None:
        require_writable(logs)


def _warn_if_beaten(model: Model) -> None:
    metric, baselines = model.metric, model.manifest.baselines
    scores = {name: metrics[metric] for name, metrics in baselines.items() if metric in metrics}
    best = max(scores, key=scores.__getitem__, default=None)
    if best is not None and scores[best] > model.metrics[metric]:
        logger.warning(
            f"{model.manifest.model} is worse than the baseline {best!r} on validation data: its "
            f"{metric} is {model.metrics[metric]:.4f}, and the baseline's is {scores[best]:.4f}."
        )


def _fingerprint(task: Task, recipe: Recipe, split: Split, seed: int) -> str:
    parts = (repr(recipe), seed, task.fingerprint(split.train), task.fingerprint(split.valid))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
