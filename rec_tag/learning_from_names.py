"""From the names of the labels, and perhaps a pool of texts, to a Model that nothing validated."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from rec_tag import export, progress
from rec_tag.contracts import Recipe
from rec_tag.errors import OptionError
from rec_tag.export.manifest import Manifest
from rec_tag.labelling.names import fit_names, reads_names
from rec_tag.labelling.pool import teacher_of
from rec_tag.labelling.rows import LABELS, with_labels
from rec_tag.learning import learn
from rec_tag.progress import logger
from rec_tag.registry import Entry
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.task import DocumentTask
from rec_tag.trained import MODEL_CLASSES
from rec_tag.trained.model import Model

if TYPE_CHECKING:
    from rec_tag.training.run import Run

NOT_VALIDATED = (
    "Nothing validated this model: it has seen the labels' names, and no labelled text. Its "
    "quality is unknown, and its scores are not calibrated."
)


def require_no_validation(recipe: Recipe, has_pool: bool, **asked: Any) -> None:
    """Refuse what names alone can't give. `asked` has the options that need validation rows."""
    asked["min-precision"] = getattr(recipe, "min_precision", None)
    if needing := [name for name, value in asked.items() if value is not None]:
        raise OptionError(
            f"--{needing[0]} needs a validation, and nothing validates a model of names alone. "
            "Leave it out, or give labelled rows with --data."
        )
    if not (has_pool or reads_names(recipe)):
        raise OptionError(
            "Only classifier and tagger, with an encoder, can start from names alone. For this "
            "model, add texts with --unlabelled or labelled rows with --data."
        )


def learn_from_names(
    task: DocumentTask, entry: Entry, recipe: Recipe, names: Corpus, pool: Corpus | None, run: Run
) -> Model:
    """A best default matches texts to the names. Any other model learns its labels of the pool."""
    is_student = not reads_names(recipe)
    teacher = teacher_of(task, recipe) if is_student else recipe
    teacher, service = fit_names(task, run, teacher, names, pool)
    if is_student and pool:
        ranked, _, kept = task.best_labels(service, pool, LABELS)
        labelled = with_labels(pool, names.names, ranked, kept).documents
        rows = names.documents.concat(labelled)
        logger.info(f"Training {entry.name} on {len(labelled):,} texts that the names labelled.")
        with progress.hidden():  # Its metrics would only say how well it copies the teacher.
            split = task.split(Corpus(rows, names.names), None, int(run.loop.seed))
            student = learn(entry, recipe, split, run)
        service, manifest, net = student.service, student.manifest, student.keras_model
    else:
        net, manifest = (
            None,
            Manifest(
                model=entry.name,
                task=task.name,
                options=asdict(teacher),
                seed=int(run.loop.seed),
                replicas=run.loop.cluster.strategy.num_replicas_in_sync,
                generated_sample=False,
                facts={},
                metrics={},
                baselines={},
                history=[],
                encoders=export.notice.encoders_in(service),
            ),
        )
    logger.warning(NOT_VALIDATED)
    facts = {key: value for key, value in service.metadata.items() if key != "validation"}
    service = replace(service, metadata=facts | {"names_only": True})
    unvalidated: dict[str, Any] = {
        "metrics": {},
        "baselines": {},
        "history": [],
        "validation_rows": 0,
    }
    manifest = replace(manifest, facts=dict(service.metadata), **unvalidated)
    return MODEL_CLASSES[task.name](manifest, service, net)
