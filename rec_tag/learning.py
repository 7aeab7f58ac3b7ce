"""From a recipe and its data to a trained Model."""

from __future__ import annotations

import gc
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from rec_tag import export
from rec_tag.contracts import Recipe, Split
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


def learn(
    entry: Entry,
    recipe: Recipe,
    split: Split,
    run: Run,
    page: Report | None = None,
    generated: bool = False,
    on_validated: Callable[[Model, Any], None] | None = None,
) -> Model:
    """Fit and validate. Then fit again on all the rows, if the recipe or the split asks.

    `on_validated` gets the model before that refit, and the validation rows that were set aside.
    """
    task = TASKS[entry.task]
    measured, is_cross_validated = split.pooled, split.pooled is not split
    task.require_suitable(recipe, measured.train)
    recipe = recipe.adapted(measured.train)
    scorer = split.trial(recipe).fit(run, split)
    history = [asdict(epoch) for epoch in run.history]

    gc.collect()  # Traced functions refer to themselves, and hold the training tensors.
    tuned, service, outcome, baselines, answers, interval = task.validate(
        run, recipe, scorer, split
    )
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
