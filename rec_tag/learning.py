"""From a recipe and its data to a trained Model."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rec_tag import export, progress
from rec_tag.contracts import Recipe, Scorer, Split
from rec_tag.export.manifest import Manifest
from rec_tag.metrics.intervals import wilson_interval
from rec_tag.models.terms import TermOptions
from rec_tag.progress import logger
from rec_tag.registry import Entry
from rec_tag.report.history import History
from rec_tag.report.page import Report
from rec_tag.tasks import TASKS
from rec_tag.tasks.documents.cross_validation import CrossValidation
from rec_tag.tasks.documents.task import DocumentTask
from rec_tag.trained import MODEL_CLASSES
from rec_tag.trained.model import Model

if TYPE_CHECKING:
    from rec_tag.training.run import Run


def learn(
    entry: Entry,
    recipe: Recipe,
    split: Split,
    run: Run,
    page: Report | None = None,
    generated: bool = False,
    on_validated: Callable[[Model, Any], None] | None = None,
) -> Model:
    """Fit and validate. Then fit again on all the rows, if the recipe asks or the data is small.

    `on_validated` gets the model before that refit, and the validation rows that were set aside.
    """
    task = TASKS[entry.task]
    folds = split.folds if isinstance(split, CrossValidation) else ()
    measured = split.pooled if isinstance(split, CrossValidation) else split
    recipe = recipe.adapted(measured.train)
    trial = _for_folds(recipe, len(folds))
    scorer = validated = trial.fit(run, split)
    history = [asdict(epoch) for epoch in run.history]
    if folds:
        assert isinstance(task, DocumentTask) and isinstance(split, CrossValidation)
        scorers = _fold_scorers(trial, split, run, scorer)
        validated = task.out_of_fold_scorer(run, recipe, scorers, split)

    gc.collect()  # Traced functions refer to themselves, and hold the training tensors.
    tuned, service, outcome, baselines = task.validate(run, recipe, validated, measured)
    metrics = outcome.metrics()
    if folds:
        metrics |= _interval(task.metric_for(metrics), metrics, measured)
    if page and metrics:  # Now, while these rows are still new to the model.
        rows = "the test rows of all the folds" if folds else "validation data"
        page.measured(task, {entry.name: outcome, **baselines}, rows)
        page.examine(entry.name, task, service, measured.valid, History.of(history))

    manifest = Manifest(
        model=entry.name,
        task=task.name,
        options=asdict(recipe),
        seed=int(run.loop.seed),
        replicas=run.loop.cluster.strategy.num_replicas_in_sync,
        generated_sample=generated,
        facts=dict(service.metadata),
        metrics=metrics,
        baselines={name: baseline.metrics() for name, baseline in baselines.items()},
        history=history,
        validation_rows=len(outcome),
    )
    if on_validated and not folds:
        on_validated(MODEL_CLASSES[task.name](manifest, service), measured.valid)

    if folds or (recipe.refit and metrics):
        logger.info("Learning again, now from the validation rows too.")
        del service, validated
        gc.collect()
        everything = Split(task.join(split), split.valid)
        scorer = recipe.refit_from(run.for_refit(), everything, scorer)
        gc.collect()
        service = task.serve(run.for_refit(), recipe, scorer, everything.train, tuned)

    encoders = export.notice.encoders_in(service)
    manifest = replace(manifest, facts=dict(service.metadata), encoders=encoders)
    return MODEL_CLASSES[manifest.task](manifest, service, scorer.net)


def _for_folds(recipe: Recipe, count: int) -> Recipe:
    """Two folds halve two examples a label, which leaves each term in one text only.

    A fold's model is never saved, so it may keep such terms.
    """
    changes: dict[str, Any] = {"keep_single_terms": True}
    return replace(recipe, **changes) if count == 2 and isinstance(recipe, TermOptions) else recipe


def _fold_scorers(
    recipe: Recipe, split: CrossValidation, run: Run, first: Scorer
) -> Iterator[Scorer]:
    """One at a time, so that each can be freed. The refit follows the first fold's run."""
    yield first
    for number, fold in enumerate(split.folds[1:], 2):
        logger.info(f"Training on fold {number} of {len(split.folds)}.")
        with progress.hidden():  # It would repeat the first fold's notes.
            scorer = run.fit(f"cross-validation {number}", recipe, fold)
        yield scorer


def _interval(metric: str, metrics: dict[str, float], measured: Split) -> dict[str, float]:
    # The metrics of a ranking, such as precision@1, count only the rows that have a tag.
    rows = int(np.sum(measured.valid.classes >= 0)) if "@" in metric else len(measured.valid)
    low, high = wilson_interval(metrics[metric], rows)
    logger.info(
        f"Cross-validated {metric} is {metrics[metric]:.3f}, with a 95% interval of {low:.3f} to "
        f"{high:.3f}. The saved model learns from more rows than any fold, so it may do better."
    )
    return {f"{metric}_low": low, f"{metric}_high": high}
