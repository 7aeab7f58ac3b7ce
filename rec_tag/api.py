"""`fit`, `load` and `build`: the functions that wire the package together."""

from __future__ import annotations

import hashlib
import math
from dataclasses import fields, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, overload

import rec_tag.models  # noqa: F401  Registers the built-in models.
from rec_tag import progress, training
from rec_tag.contracts import Recipe, Split, Task
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import OptionError
from rec_tag.export import versions
from rec_tag.export.requirements import Requirements, check_requirements, read_requirements
from rec_tag.files import require_writable
from rec_tag.keywords import (
    AnyPath,
    ReadKeywords,
    lists_read_options,
    source_and_options,
    split_options,
)
from rec_tag.labelling.names import read_names
from rec_tag.labelling.pool import pool_columns, read_pool, with_pool
from rec_tag.lazy import keras
from rec_tag.learning import learn
from rec_tag.learning_from_names import learn_from_names, require_no_validation
from rec_tag.options import require_seed
from rec_tag.progress import logger
from rec_tag.publishing.publisher import Publisher
from rec_tag.registry import ModelChoice, resolve
from rec_tag.report.page import Report
from rec_tag.tasks import TASKS
from rec_tag.tasks.documents.task import DocumentTask
from rec_tag.trained.model import Model, read_model

if TYPE_CHECKING:
    from rec_tag.models.classification.base import SoftmaxNet
    from rec_tag.models.tagging.base import SigmoidNet
    from rec_tag.tasks.classification.recipe import ClassificationRecipe
    from rec_tag.tasks.click.recipe import ClickRecipe
    from rec_tag.tasks.tagging.recipe import TaggingRecipe
    from rec_tag.trained import ClassificationModel, ClickModel, TaggingModel
    from rec_tag.training.loop import EpochCallback


class FitKeywords(ReadKeywords, total=False):
    """The keywords of `fit` that are not a model's options."""

    valid: Any
    unlabelled: Any
    seed: int
    out: AnyPath | None
    resume: bool
    require: Requirements
    keep: int | None
    force: bool
    report: AnyPath | None
    tensorboard: AnyPath | None
    mixed_precision: bool
    on_epoch: EpochCallback | None
    verbose: bool


@overload
def fit(model: ClickRecipe, data: Any = None, **options: Unpack[FitKeywords]) -> ClickModel: ...
@overload
def fit(
    model: TaggingRecipe | SigmoidNet, data: Any = None, **options: Unpack[FitKeywords]
) -> TaggingModel: ...
@overload
def fit(
    model: ClassificationRecipe | SoftmaxNet, data: Any = None, **options: Unpack[FitKeywords]
) -> ClassificationModel: ...
@overload
def fit(model: ModelChoice, data: Any = None, **options: Unpack[FitKeywords]) -> Model: ...
@overload
def fit(model: ModelChoice, data: Any = None, **options: Any) -> Model: ...


@lists_read_options
def fit(
    model: ModelChoice,
    data: Any = None,
    *,
    valid: Any = None,
    unlabelled: Any = None,
    seed: int = 0,
    out: AnyPath | None = None,
    resume: bool = False,
    require: Requirements = None,
    keep: int | None = None,
    force: bool = False,
    report: AnyPath | None = None,
    tensorboard: AnyPath | None = None,
    mixed_precision: bool = False,
    on_epoch: EpochCallback | None = None,
    verbose: bool = True,
    **options: Any,
) -> Model:
    """Train a model, and measure it on validation data.

    Args:
        model: A name such as "tagger", or a recipe such as `rec_tag.models.Rnn(cell="gru")`,
            whose options an IDE can see. `rec-tag models` lists the names.
        data: A path, a URL, a download's name such as "mind-demo", or a pandas, Polars or Arrow
            table. Without it, a model of texts starts from the names in `labels` if those are
            given, and nothing validates it. Otherwise it is a generated sample.
        valid: Validation data. By default a part of `data` is set aside.
        unlabelled: A pool of texts, which the best default labels for this model to learn from.
            It is left out if validation shows no gain. Labels in it are not read.
        seed: The seed of everything that is random.
        out: A base path to save the model in. Until then, each epoch leaves a checkpoint there.
            The model is first checked against the newest one in it.
        resume: Continue an interrupted run from its checkpoint in `out`.
        require: The lowest acceptable validation metrics, as "auc=0.6" or {"auc": 0.6}.
        keep: After saving, delete all but so many of the newest versions in `out`. The last
            version of the previous training always stays.
        force: Save the model even if it fails the check against the newest one in `out`.
        report: An HTML file to write, with intervals, plots and the worst mistakes.
        tensorboard: A folder to write the learning curves to.
        mixed_precision: Train in float16 on a GPU.
        on_epoch: Called after each epoch of each net, with the epoch's record and the Keras
            model. The record has `stage`, `epoch`, `loss`, `metric`, `train` and `valid`.
        verbose: Whether to show notes and progress bars on standard error.
        **options: The model's options, which `help(rec_tag.models.Rnn)` and the like list, and
            the reading options below.

    Returns:
        A `ClickModel`, `TaggingModel` or `ClassificationModel`.

    Raises:
        OptionError: The model or an option is unknown, or a value is out of range.
        DataError: The data can't be read, or is too small to learn from.
        DownloadError: An encoder or a data set can't be fetched.
        RequirementError: The model falls short of `require`, and nothing is saved. Or it fails
            the check against the newest model in `out`, and is kept in `out`/rejected.
        StorageError: `out` can't be written, or holds a model that this one mustn't replace.
        TrainingError: The loss stopped being finite.

    Example:
        >>> model = rec_tag.fit("tagger", "posts.csv", text="title,body", target="tags")
        >>> model.predict(["How long should bread rise?"])
    """
    entry, chosen = resolve(model)
    task: Any = TASKS[entry.task]
    reading_options, model_options = split_options(options)
    recipe = entry.configure(chosen | model_options)
    source, read_options = source_and_options(task, data, reading_options)
    required = read_requirements(require, task)
    base, logs = (None if path is None else Path(path).expanduser() for path in (out, tensorboard))
    _check_plan(seed, base, resume, keep, logs)
    if valid is not None and read_options.time_column is not None:
        raise OptionError("Give --valid or --time-column, not both: each says which rows validate.")
    from_names = source is None and read_options.labels is not None
    generated = source is None and not from_names
    if from_names:
        asked = {"valid": valid, "require": required or None, "report": report}
        require_no_validation(recipe, unlabelled is not None, **asked)
    if unlabelled is not None and (generated or not isinstance(task, DocumentTask)):
        raise OptionError("--unlabelled is for tags and classes, and needs --data or --labels.")
    if base is not None:
        versions.require_base_path(base, task.name, keep, generated)
    publisher = None if base is None else Publisher(base, keep, force)
    page = Report(report, f"Training {entry.name}")

    with progress.shown(verbose), page.recording_notes():
        if from_names:
            unlabelled, columns = pool_columns(unlabelled, read_options)
            rows = read_names(task, read_options, columns)
        else:
            rows = read_training_data(task, source, read_options)
        valid = None if valid is None else task.read_eval_data(rows, valid, read_options)
        pool = None if unlabelled is None else read_pool(unlabelled, read_options, rows, seed)
        split = Split(rows, rows) if from_names else task.split(rows, valid, seed)
        provenance = _provenance(task, rows, valid, split)

        def on_validated(validated: Model, validation_rows: Any) -> None:
            if publisher and run.loop.cluster.is_chief:
                validated.manifest = replace(validated.manifest, **provenance)
                publisher.compare_with_live(validated, validation_rows)

        fingerprint = partial(_fingerprint, task, recipe, split, seed, pool)
        with training.start.started_run(
            seed, base, resume, fingerprint, mixed_precision, logs, on_epoch
        ) as run:
            if from_names:
                trained = learn_from_names(task, entry, recipe, rows, pool, run)
            else:
                larger = with_pool(task, run, recipe, split, pool) if pool else None
                trained = learn(entry, recipe, split, run, page, generated, on_validated, larger)
            now = datetime.now(UTC).isoformat(timespec="milliseconds")
            trained.manifest = replace(trained.manifest, trained_at=now, **provenance)
            if run.loop.cluster.is_chief:
                _warn_if_beaten(trained)
                page.write(trained.task, rows)
                check_requirements(trained.metrics, required)
                if publisher:
                    publisher.publish(trained)
    return trained


def load(path: AnyPath) -> Model:
    """Open a saved model. Nothing is unpickled, and no encoder is downloaded.

    Args:
        path: One version's folder, or a base path, whose newest version is then opened.

    Returns:
        A `ClickModel`, `TaggingModel` or `ClassificationModel`.

    Raises:
        StorageError: There is no model at `path`, it is damaged, or a later release saved it.

    Example:
        >>> model = rec_tag.load("saved_models/tagger")
    """
    return read_model(versions.resolve(Path(path).expanduser()))


@lists_read_options
def build(model: ModelChoice, data: Any = None, **options: Any) -> keras.Model:
    """Make a model's Keras net without training it.

    Args:
        model: A name or a recipe, as for `fit`.
        data: The data that sets the net's sizes. By default it is a generated sample.
        **options: The model's options, and the reading options below.

    Returns:
        The untrained Keras model.

    Raises:
        OptionError: The model is not a single net, or an option is wrong.
        DataError: The data can't be read.

    Example:
        >>> rec_tag.build("kim_cnn", filters=64).summary()
    """
    entry, chosen = resolve(model)
    task = TASKS[entry.task]
    reading_options, model_options = split_options(options)
    recipe = entry.configure(chosen | model_options)
    source, read_options = source_and_options(task, data, reading_options)
    rows = read_training_data(task, source, read_options)
    return recipe.adapted(rows).untrained(rows)


def read_training_data(task: Task, source: Any, read_options: ReadOptions) -> Any:
    """The task's data from `source`, or its generated sample if that is None."""
    if source is not None:
        return task.read(task.resolve_splits(source)[0], replace(read_options, since=None))
    for field in fields(read_options):
        value = getattr(read_options, field.name)
        is_given = type(value) is not type(field.default) or value != field.default
        if is_given and field.name not in task.sample_options:
            raise OptionError("There are options for reading data, but no data. Add --data.")
    logger.info("No data was given, so this trains on a built-in generated sample.")
    return task.sample(read_options)


def _check_plan(
    seed: int, base: Path | None, resume: bool, keep: int | None, logs: Path | None
) -> None:
    """What can be found wrong before the work starts."""
    require_seed(seed)
    if base is None and (resume or keep is not None):
        raise OptionError("resume and keep need `out`, the folder to save to.")
    if logs is not None:
        require_writable(logs)


def _provenance(task: Task, data: Any, valid: Any, split: Split) -> dict[str, Any]:
    """The manifest's fields that say what a model was trained on."""
    return {
        "rows": task.count_rows(data),
        "data_fingerprint": task.fingerprint(data),
        "valid_fingerprint": None if valid is None else task.fingerprint(valid),
        "valid_overlap": None if valid is None else split.overlap,
    }


def _warn_if_beaten(model: Model) -> None:
    baselines = model.manifest.baselines
    for metric in dict.fromkeys([model.metric, *model.task.also_compared]):
        scores = {name: metrics[metric] for name, metrics in baselines.items() if metric in metrics}
        best = max(scores, key=scores.__getitem__, default=None)
        if best is not None and scores[best] > model.metrics.get(metric, math.inf):
            logger.warning(
                f"{model.manifest.model} is worse than the baseline {best!r} on validation data: "
                f"its {metric} is {model.metrics[metric]:.4f}, and the baseline's is "
                f"{scores[best]:.4f}."
            )


def _fingerprint(task: Task, recipe: Recipe, split: Split, seed: int, pool: Any) -> str:
    data = [split.train, split.valid] if pool is None else [split.train, split.valid, pool]
    parts = (repr(recipe), seed, *map(task.fingerprint, data))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
