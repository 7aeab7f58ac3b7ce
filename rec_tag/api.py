"""`fit`, `load` and `build`: the functions that wire the package together."""

from __future__ import annotations

import hashlib
import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import rec_tag.models  # noqa: F401  Registers the built-in models.
from rec_tag import progress
from rec_tag.contracts import Recipe, Split, Task
from rec_tag.data.reading import Reading
from rec_tag.errors import OptionError, StorageError
from rec_tag.export import versions
from rec_tag.export.manifest import Manifest
from rec_tag.lazy import keras
from rec_tag.model import Model, source_and_reading
from rec_tag.progress import log
from rec_tag.registry import Entry, lookup
from rec_tag.tasks import TASKS
from rec_tag.training.checkpoints import Checkpoints


def fit(
    model: str,
    data: Any = None,
    *,
    valid: Any = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    verbose: bool = True,
    **options: Any,
) -> Model:
    """Train `model` on a path, a DataFrame or a download's name; with none, on a generated sample.

    `options` are the model's own, and those that say how to read the data. With `out` the model
    is also saved there, and until then each epoch leaves a checkpoint that `resume` goes on from.
    """
    entry = lookup(model)
    task = TASKS[entry.task]
    reading_options, model_options = part_options(options)
    recipe = entry.configure(model_options)
    source, reading = source_and_reading(task, data, reading_options)
    base = None if out is None else Path(out).expanduser()
    if seed < 0:
        raise OptionError(f"--seed can't be {seed}. It should be 0 or more.")
    if base is not None:
        versions.require_base_path(base, task.name)
    elif resume:
        raise OptionError("resume needs `out`, the folder that the interrupted run was given.")

    with progress.shown(verbose):
        rows = read_training_data(task, source, reading)
        split = task.split(rows, None if valid is None else task.read(valid, reading), seed)
        checkpoints = Checkpoints()
        if base is not None:
            checkpoints = Checkpoints.of_run(base, _fingerprint(task, recipe, split, seed), resume)
        try:
            trained = learn(entry, recipe, split, seed, checkpoints, generated=source is None)
        except StorageError:  # Once there is room on the disk, this run can be resumed.
            raise
        except Exception:
            checkpoints.discard()
            raise
        if base is not None:
            trained.save(base)
        checkpoints.discard()
    return trained


def load(path: str | os.PathLike[str]) -> Model:
    """Open a saved version, or the newest version in a base path."""
    folder = versions.resolve(Path(path).expanduser())
    manifest = Manifest.read(folder)
    from rec_tag.export.saved_model import read_service

    model = Model(manifest, read_service(folder, manifest.facts))
    model.path = folder
    return model


def build(model: str, data: Any = None, **options: Any) -> keras.Model:
    """The untrained Keras net. `data` sets its sizes; without it the generated sample does."""
    entry = lookup(model)
    task = TASKS[entry.task]
    reading_options, model_options = part_options(options)
    source, reading = source_and_reading(task, data, reading_options)
    return entry.configure(model_options).untrained(read_training_data(task, source, reading))


def part_options(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that say how to read the data, and the rest."""
    names = {field.name for field in fields(Reading)}
    reading = {name: value for name, value in options.items() if name in names}
    return reading, {name: value for name, value in options.items() if name not in names}


def read_training_data(task: Task, source: Any, reading: Reading) -> Any:
    if source is not None:
        return task.read(task.companions(source)[0], reading)
    if reading.items is not None or reading != Reading():
        raise OptionError("There are options for reading data, but no data. Add --data.")
    log.info("No data was given, so this trains on a built-in generated sample.")
    return task.sample()


def learn(
    entry: Entry,
    recipe: Recipe,
    split: Split,
    seed: int,
    checkpoints: Checkpoints,
    generated: bool = False,
) -> Model:
    """Fit, validate and, if the recipe asks for it, fit again on all the rows."""
    from rec_tag.training.run import Run

    task = TASKS[entry.task]
    run = Run(seed, checkpoints)
    scorer = recipe.fit(run, split)
    tuned = task.calibrate(run, recipe, scorer, split)
    service = task.serve(run, recipe, scorer, split.train, tuned)
    outcome, baselines = task.assess(service, split.valid)

    if recipe.refit:
        log.info("Learning again, now from the validation rows too.")
        del service
        everything = Split(task.join(split), split.valid)
        scorer = recipe.fit_again(run.for_refit(), everything, scorer)
        service = task.serve(run.for_refit(), recipe, scorer, everything.train, tuned)

    manifest = Manifest(
        model=entry.name,
        task=task.name,
        options=asdict(recipe),
        seed=seed,
        generated_sample=generated,
        facts=dict(service.facts),
        metrics=outcome.metrics(),
        baselines={name: baseline.metrics() for name, baseline in baselines.items()},
        history=[asdict(epoch) for epoch in run.history],
    )
    return Model(manifest, service, scorer.net)


def _fingerprint(task: Task, recipe: Recipe, split: Split, seed: int) -> str:
    parts = (repr(recipe), seed, task.fingerprint(split.train), task.fingerprint(split.valid))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
