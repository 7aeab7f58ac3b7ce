"""From a recipe and its data to a trained Model."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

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
) -> Model:
    """Fit, validate and, if the recipe asks for it, fit again on all the rows."""
    task = TASKS[entry.task]
    scorer = recipe.fit(run, split)
    tuned, service, outcome, baselines = task.validate(run, recipe, scorer, split)
    history = [asdict(epoch) for epoch in run.history]
    if page:  # Now, while these rows are still new to the model.
        page.measured(task, {entry.name: outcome, **baselines}, "validation data")
        page.examine(entry.name, task, service, split.valid, History.of(history))

    if recipe.refit:
        logger.info("Learning again, now from the validation rows too.")
        del service
        everything = Split(task.join(split), split.valid)
        scorer = recipe.refit_from(run.for_refit(), everything, scorer)
        service = task.serve(run.for_refit(), recipe, scorer, everything.train, tuned)

    manifest = Manifest(
        model=entry.name,
        task=task.name,
        options=asdict(recipe),
        seed=int(run.loop.seed),
        replicas=run.loop.cluster.strategy.num_replicas_in_sync,
        generated_sample=generated,
        facts=dict(service.metadata),
        metrics=outcome.metrics(),
        baselines={name: baseline.metrics() for name, baseline in baselines.items()},
        history=history,
    )
    return MODEL_CLASSES[manifest.task](manifest, service, scorer.net)
