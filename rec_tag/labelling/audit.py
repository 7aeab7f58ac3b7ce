"""`audit`: the rows whose labels are probably wrong."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rec_tag import progress, training
from rec_tag.contracts import Recipe, Split
from rec_tag.data.documents.review_files import AUDIT_COLUMNS, with_review_columns
from rec_tag.errors import DataError, OptionError
from rec_tag.keywords import lists_read_options, source_and_options, split_options
from rec_tag.labelling import class_doubts, tag_doubts
from rec_tag.labelling.rows import as_given, read_rows
from rec_tag.options import require_seed
from rec_tag.progress import logger
from rec_tag.registry import ModelChoice, resolve
from rec_tag.report.section import excerpt
from rec_tag.tasks import TASKS
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.folds import fold_count, fold_numbers
from rec_tag.tasks.documents.task import DocumentTask

CLASS_FOLDS, TAG_FOLDS = 5, 3  # A tagger's fit has folds of its own, and costs more.
CONFLICT = "conflicting copies"


@lists_read_options
def audit(
    data: Any,
    model: ModelChoice = "classifier",
    *,
    seed: int = 0,
    verbose: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Rank labelled rows by how much a model that has not learned them doubts their labels.

    Args:
        data: Labelled texts, as for `fit`. They are not changed.
        model: A tagging or classification model, as for `fit`. It is trained once for each fold.
        seed: The seed of everything that is random.
        verbose: Whether to show notes and progress bars on standard error.
        **options: The model's options, and the reading options below.

    Returns:
        Every row, with its index, the most doubtful first. `score` is the doubt, from 0 to 1, and
        `suggested` is the class or the list of tags that the model would give. `problem` is
        "wrong label", "missing tag", "wrong tag", "conflicting copies" or None, and `detail` names
        the tag or quotes the copy. A row that can't be judged, such as one with no label, scores
        0. `attrs["confused_classes"]` lists the pairs of classes that can't be told apart.

    Raises:
        OptionError: The model is not one of texts, or an option is wrong.
        DataError: The data can't be read, or is too small to split.

    Example:
        >>> rec_tag.audit("tickets.csv").dropna(subset="problem").head(20)
    """
    entry, chosen = resolve(model)
    if not isinstance(task := TASKS[entry.task], DocumentTask):
        raise OptionError(f"audit is for tags and classes, and {entry.name} is a click model.")
    reading_options, model_options = split_options(options)
    recipe = entry.configure(chosen | model_options)
    source, read_options = source_and_options(task, data, reading_options)
    require_seed(seed)
    if source is None:
        raise OptionError("Give the labelled data to audit: a path or a DataFrame.")

    with progress.shown(verbose):
        table = read_rows(source, read_options, None)
        corpus = task.read(table, read_options)
        task.require_suitable(recipe, corpus)
        with training.start.started_run(seed, None, False, str, False, None) as run:
            folds = _folds(run, recipe.adapted(corpus), corpus, task.multi_label)
            doubts = (tag_doubts if task.multi_label else class_doubts).doubts(run, corpus, folds)

    found = _with_conflicts(doubts, corpus).set_axis(corpus.documents.rows)
    found = found.reindex(range(len(table))).fillna({"score": 0.0})
    words = {name: found[name].astype(object) for name in AUDIT_COLUMNS[:-1]}
    ours = {name: cells.where(cells.notna(), None) for name, cells in words.items()}
    rows = with_review_columns(as_given(source, table), ours | {"score": found["score"]})
    rows = rows.sort_values("score", ascending=False, kind="stable")
    rows.attrs = {"confused_classes": doubts.attrs.get("confused_classes", [])}
    return rows


def _folds(
    run: training.run.Run, recipe: Recipe, corpus: Corpus, multi_label: bool
) -> Iterator[tuple[Any, np.ndarray]]:
    """Each fold's rows, with a Scorer that has not learned them or their near-copies.

    What the first fit tunes, such as a blend or a number of epochs, the later ones keep.
    """
    count = fold_count(corpus, TAG_FOLDS if multi_label else CLASS_FOLDS)
    fold_of = fold_numbers(corpus.groups, corpus.classes, count, run.rng("audit"))
    if count == 2 and hasattr(recipe, "keep_single_terms"):  # See `CrossValidation.trial`.
        changes: dict[str, Any] = {"keep_single_terms": True}
        recipe = replace(recipe, **changes)
    for number in range(count):
        train, is_tested = corpus.take(fold_of != number), fold_of == number
        if not multi_label:  # The only rows of a class would all seem wrong.
            is_tested &= train.counts[corpus.classes] > 0
        if is_tested.any() and np.count_nonzero(train.counts) >= (1 if multi_label else 2):
            logger.info(f"Training on fold {number + 1} of {count}.")
            with progress.hidden():
                scorer = recipe.fit(run, Split(train, corpus.take(is_tested)))
            yield scorer, np.flatnonzero(is_tested)
            run = run.for_refit()
            del scorer
            gc.collect()  # Traced functions refer to themselves, and hold the training tensors.
    if not run.refitting:
        raise DataError(
            f"{corpus.documents.source} is too small to audit: it needs two labels that each have "
            "two different texts."
        )


def _with_conflicts(doubts: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """Mark the rows that have a near-copy with other labels, and quote that copy."""
    labels = corpus.documents.labels or []
    rows = pd.DataFrame(
        {
            "copy": corpus.copies,
            "labels": pd.factorize(np.fromiter(map(frozenset, labels), object))[0],
        }
    )
    for cells in corpus.documents.features.values():  # These may explain the difference.
        rows["copy"] = rows.assign(cell=cells).groupby(["copy", "cell"]).ngroup()
    kinds = rows.drop_duplicates()
    kinds = kinds[kinds.duplicated("copy", keep=False)]
    examples = {copy: each.index[:2] for copy, each in kinds.groupby("copy")}
    for row, copy, own in rows[rows["copy"].isin(examples)].itertuples():
        other = next(each for each in examples[copy] if rows.at[each, "labels"] != own)
        theirs = ", ".join(labels[other]) or "no tag"
        quoted = f"A near-copy has {theirs}: {excerpt(corpus.texts[other])}"
        earlier = doubts.at[row, "detail"]
        doubts.at[row, "detail"] = f"{earlier}. {quoted}" if earlier else quoted
        doubts.at[row, "problem"] = doubts.at[row, "problem"] or CONFLICT
    return doubts
