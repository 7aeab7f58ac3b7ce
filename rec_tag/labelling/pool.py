"""Self-training: the best default labels a pool of texts, and any model learns from the result."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rec_tag import progress, text
from rec_tag.contracts import Context, Recipe, Split
from rec_tag.data.documents.columns import text_columns
from rec_tag.data.documents.documents import Schema
from rec_tag.data.read_options import ReadOptions
from rec_tag.encoders.defaults import AUTO
from rec_tag.errors import DataError
from rec_tag.labelling.rows import read_rows, read_texts
from rec_tag.lazy import tf
from rec_tag.models.documents.presets import EncoderOptions
from rec_tag.progress import logger
from rec_tag.registry import lookup
from rec_tag.tasks.documents import splitting
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.cross_validation import CrossValidation
from rec_tag.tasks.documents.near_copies import near_copy_clusters
from rec_tag.tasks.documents.task import DocumentTask

MAX_TEXTS = 50_000  # Finding each text's neighbours takes time with the square of this.


def read_pool(source: Any, options: ReadOptions, labelled: Corpus, seed: int) -> Corpus:
    """The different texts that aren't blank, or a random MAX_TEXTS of them."""
    pool = read_texts(source, replace(options, id=None), labelled.documents.schema)
    is_usable = ~text.is_blank(tf.constant(pool.contents, tf.string)).numpy()
    is_usable &= ~pd.Series(pool.duplicates).duplicated().to_numpy()
    if not is_usable.any():
        raise DataError(f"{pool.documents.source} has no text to learn from.")
    used = pool.take(is_usable).sample(MAX_TEXTS, np.random.default_rng(seed))
    some = f", and took {len(used):,} at random" if len(used) < is_usable.sum() else ""
    logger.info(f"Read {is_usable.sum():,} different texts from {pool.documents.source}{some}.")
    return used


def pool_columns(source: Any, options: ReadOptions) -> tuple[Any, tuple[str, ...]]:
    """For a model with no labelled data: the pool as it is to be read, and its text columns."""
    if source is None:
        return None, options.text or ("text",)
    table = read_rows(source, options, Schema(options.text or ("text",)))
    return table, text_columns(table, options)


def teacher_of(task: DocumentTask, student: Recipe) -> Any:
    """The best default, with the encoder and the class weights that the user has asked for."""
    shared = {name: getattr(student, name, None) for name in ("encoder", "class_weight")}
    is_default = isinstance(student, EncoderOptions) and student.preset != "fast"
    if shared["encoder"] in (AUTO, "none") and not is_default:
        del shared["encoder"]
    given = {name: value for name, value in shared.items() if value is not None}
    return lookup("tagger" if task.multi_label else "classifier").configure(
        given | {"refit": False}
    )


def with_pool(
    task: DocumentTask, context: Context, student: Recipe, split: Split[Corpus], pool: Corpus
) -> Split[Corpus] | None:
    """`split`, with the pool's texts among its training rows. None if it has no text to add.

    The validation rows stay as they are. Each fold has a teacher of its own, which has not seen
    that fold's, and their near-copies are taken out of the pool.
    """
    from rec_tag.labelling.teacher import Teacher

    labelled = task.join(split)
    task.require_suitable(student, labelled)
    centres = near_copy_clusters(np.concatenate([labelled.texts, pool.texts]))
    is_new = ~np.isin(centres[len(labelled) :], centres[: len(labelled)])
    pool = pool.take(is_new & ~np.isin(pool.duplicates, labelled.duplicates))
    if not len(pool):
        logger.info("The pool has only copies of the labelled texts, so it is left out.")
        return None
    teacher = Teacher(context, teacher_of(task, student).adapted(split.pooled.train), pool)
    added = teacher.labelled("teacher", split.pooled.train)
    logger.info(f"The teacher has labelled {len(added):,} of the pool's {len(pool):,} new texts.")
    if not len(added):
        return None

    def joined(rows: Corpus, more: Corpus = added) -> Corpus:
        return Corpus(rows.documents.concat(more.documents), rows.names)

    if isinstance(split, splitting.HoldOut):
        return replace(split, train=joined(split.train), everything=joined(split.everything))
    if not isinstance(split, CrossValidation):
        return replace(split, train=joined(split.train))
    folds = []
    for number, fold in enumerate(split.folds, 1):
        logger.info(f"Labelling the pool for fold {number} of {len(split.folds)}.")
        with progress.hidden():
            of_fold = teacher.labelled(f"teacher {number}", fold.train)
        folds.append(replace(fold, train=joined(fold.train, of_fold)))
    tested = replace(split.tested, train=joined(split.tested.train))
    return replace(split, train=(folds or [tested])[0].train, folds=tuple(folds), tested=tested)
