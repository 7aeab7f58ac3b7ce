"""From a recipe and its data to a trained Model."""

from __future__ import annotations

import gc
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from rec_tag import export
from rec_tag.contracts import Recipe, Scorer, Split, Task, Validation
from rec_tag.export.manifest import Manifest
from rec_tag.progress import logger
from rec_tag.registry import Entry
from rec_tag.report.history import History
from rec_tag.report.page import Report
from rec_tag.tasks import TASKS
from rec_tag.trained import MODEL_CLASSES
from rec_tag.trained.model import Model

if TYPE_CHECKING:
    from rec_tag.training.run import Run


class _Trial(NamedTuple):
    split: Split
    run: Run
    scorer: Scorer
    history: list[dict[str, Any]]
    validation: Validation


def learn(
    entry: Entry,
    recipe: Recipe,
    split: Split,
    run: Run,
    page: Report | None = None,
    generated: bool = False,
    on_validated: Callable[[Model, Any], None] | None = None,
    with_pool: Split | None = None,
) -> Model:
    """Fit and validate. Then fit again on all the rows, if the recipe or the split asks.

    `on_validated` gets the model before that refit, and the validation rows that were set aside.
    `with_pool` is `split` with more training rows, and takes its place if it validates better.
    """
    task = TASKS[entry.task]
    measured, is_cross_validated = split.pooled, split.pooled is not split
    task.require_suitable(recipe, measured.train)
    recipe = recipe.adapted(measured.train)
    trial = _trial(task, recipe, split, run)
    if with_pool is not None:
        trial = _better_trial(task, recipe, trial, with_pool)
    split, run, scorer, history, (tuned, service, outcome, baselines, answers, interval) = trial
    measured = split.pooled
    del trial
    metrics = {**outcome.metrics(), **interval}
    if page and metrics:  # Now, while these rows are still new to the model.
        rows = "the test rows of all the folds" if is_cross_validated else "validation data"
        metric = task.metric_for(metrics, asdict(recipe))
        page.measured(task, {entry.name: outcome, **baselines}, rows, metric)
        examined = measured.valid if answers is None else answers
        page.examine(entry.name, task, service, examined, History.of(history))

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
    summary = task.summarise(measured.train, answers) if metrics else {}
    if on_validated and not is_cross_validated:
        on_validated(MODEL_CLASSES[task.name](manifest, service), measured.valid)

    if split.needs_refit or (recipe.refit and metrics):
        logger.info("Learning again, now from the validation rows too.")
        del service
        gc.collect()
        everything = Split(task.join(split), split.valid)
        scorer = recipe.refit_from(run.for_refit(), everything, scorer)
        gc.collect()
        service = task.serve(run.for_refit(), recipe, scorer, everything.train, tuned)

    service = replace(service, metadata={**service.metadata, **summary})
    encoders = export.notice.encoders_in(service)
    manifest = replace(manifest, facts=dict(service.metadata), encoders=encoders)
    return MODEL_CLASSES[manifest.task](manifest, service, scorer.net)


def _trial(task: Task, recipe: Recipe, split: Split, run: Run) -> _Trial:
    scorer = split.trial(recipe).fit(run, split)
    history = [asdict(epoch) for epoch in run.history]
    gc.collect()  # Traced functions refer to themselves, and hold the training tensors.
    return _Trial(split, run, scorer, history, task.validate(run, recipe, scorer, split))


def _better_trial(task: Task, recipe: Recipe, without: _Trial, with_pool: Split) -> _Trial:
    logger.info("Training again, now on the pool too.")
    run = replace(without.run.within("with the pool"), stages={})
    other = _trial(task, recipe, with_pool, run)
    before, after = (each.validation.outcome.metrics() for each in (without, other))
    if not before:
        logger.warning("The pool is used, though there are too few rows to tell if it helps.")
        return other
    metric = task.metric_for(before, asdict(recipe))
    helps = after[metric] > before[metric]
    logger.info(
        f"Validation {metric} is {after[metric]:.4f} with the pool and {before[metric]:.4f} "
        f"without, so the pool is {'used' if helps else 'left out'}."
    )
    return other if helps else without
