"""`tune`: search, check the winner on rows that the search never saw, and train it."""

from __future__ import annotations

import hashlib
import shlex
import shutil
from datetime import timedelta
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any

import numpy as np

from rec_tag import api, progress
from rec_tag.contracts import Task
from rec_tag.data.clicks.durations import read_duration
from rec_tag.export import versions
from rec_tag.files import cache_folder
from rec_tag.keywords import AnyPath, lists_read_options, source_and_options, split_options
from rec_tag.metrics import intervals
from rec_tag.options import flag, shown_value
from rec_tag.progress import logger
from rec_tag.redaction import shown_url
from rec_tag.registry import ModelChoice, resolve
from rec_tag.tasks import TASKS
from rec_tag.trained.model import Model

if TYPE_CHECKING:
    from rec_tag.tuning.search import Search


@lists_read_options
def tune(
    model: ModelChoice,
    data: Any = None,
    *,
    time: str | timedelta = "10m",
    out: AnyPath | None = None,
    force: bool = False,
    seed: int = 0,
    verbose: bool = True,
    **options: Any,
) -> Model:
    """Search for a model's best options, and train it with them.

    The defaults stay unless the search beats them beyond noise, on rows that it never saw. To go
    on with an interrupted search, repeat the call.

    Args:
        model: A name or a recipe, as for `fit`.
        data: What to learn from, as for `fit`. By default it is a generated sample.
        time: How long it may all take, such as "30m". The defaults are tried and the final model
            is trained even if that takes longer.
        out: A base path to save the model in. It is first checked against the newest one there.
        force: Save the model even if it fails that check.
        seed: The seed of the splits, the search and the training.
        verbose: Whether to show notes and progress bars on standard error.
        **options: The reading options below, and options of the model, which are then not searched.

    Returns:
        The model, trained on all of `data`. Its `manifest.options` are those that were chosen.

    Raises:
        OptionError: The model or an option is unknown, or a value is out of range.
        DataError: The data can't be read, or is too small to learn from.
        RequirementError: The model fails that check, and is kept in `out`/rejected.
        StorageError: `out` can't be written, or holds a model that this one mustn't replace.

    Example:
        >>> model = rec_tag.tune("kim_cnn", "reviews.csv", time="10m")
        >>> model.manifest.options["dropout"]
    """
    from rec_tag.text.tfidf import reusing_bags  # TensorFlow and Optuna are slow to import.
    from rec_tag.tuning.search import Search

    deadline = monotonic() + read_duration(time, "--time")
    entry, chosen = resolve(model)
    task, (reading_options, fixed) = TASKS[entry.task], split_options(options)
    fixed = chosen | fixed
    recipe = entry.configure(fixed)
    source, read_options = source_and_options(task, data, reading_options)
    api.require_seed(seed)
    if out is not None:
        versions.require_base_path(Path(out).expanduser(), task.name, None, source is None)

    with progress.shown(verbose):
        rows = api.read_training_data(task, source, read_options)
        outer = task.hold_out(rows, seed)
        run = task.fingerprint(rows), entry.revision, recipe, sorted(fixed), seed
        folder = cache_folder() / "searches" / hashlib.sha256(repr(run).encode()).hexdigest()[:32]
        search = Search(entry, fixed, task.split(outer.train, None, seed), seed, folder)
        with reusing_bags():
            found = search.run(deadline)
        if found and not _beats_the_defaults(task, search, found, outer.valid):
            found = {}
        del search, rows, outer
        command = _command(entry.name, data, {**options, **fixed, **found, "seed": seed or None})
        logger.info(f"Training on all the data. To do that again, run:\n  {command}")
        settings = {"out": out, "force": force, "seed": seed, "verbose": verbose}
        trained = api.fit(entry.name, data, **settings | reading_options | fixed | found)
    shutil.rmtree(folder, ignore_errors=True)
    return trained


def _beats_the_defaults(task: Task, search: Search, found: dict[str, Any], unseen: Any) -> bool:
    """The best of many trials always looks better than it is on the rows that picked it."""
    models = {"defaults": search.model({}), "found": search.model(found)}
    with progress.hidden():
        outcomes = {name: [task.assess(m.service, unseen)[0]] for name, m in models.items()}
    metric = task.metric_for(outcomes["defaults"][0].metrics(), models["defaults"].manifest.options)
    table = intervals.by_bootstrap(outcomes, metric, np.random.default_rng(search.seed))
    beaten = bool(table.at["defaults", "differs_from_best"])
    logger.info(
        f"On rows that the search never saw, {metric} is {table.at['found', metric]:.4f} for the "
        f"best trial and {table.at['defaults', metric]:.4f} for the defaults. "
        + ("That is beyond noise." if beaten else "That is no clear gain, so the defaults stay.")
    )
    return beaten


def _command(name: str, data: Any, options: dict[str, Any]) -> str:
    """What isn't a path or a setting, such as a DataFrame, is shown as FILE."""
    words = ["rec-tag", "train", name]
    for option, value in {"data": data, **options}.items():
        if isinstance(value, bool):
            words.append(flag(option if value else f"no_{option}"))
        elif isinstance(value, dict):
            words += [flag(option), ",".join(f"{key}={each}" for key, each in value.items())]
        elif isinstance(value, str | int | float | Path | list | tuple):
            plain = option != "data" or not isinstance(value, list | tuple)
            words += [flag(option), shown_value(value) if plain else "FILE"]
        elif value is not None:
            words += [flag(option), "FILE"]
    shown = [shown_url(word) for word in words]
    return shlex.join(shown) + "  # With the URL's login and query." * (shown != words)
