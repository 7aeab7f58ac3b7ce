"""Validating on data that is too small to spare any rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rec_tag import progress
from rec_tag.contracts import Context, Metrics, Recipe, Split
from rec_tag.errors import DataError
from rec_tag.metrics.intervals import wilson_interval
from rec_tag.progress import logger
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.folds import fold_count, fold_numbers, is_dominant, typical_examples
from rec_tag.tasks.documents.splitting import too_small, without_copies

MAX_FOLDS = 5
MIN_ROWS = 400  # A tenth of fewer rows would measure next to nothing.
FEW_EXAMPLES = 10  # A label with no more than this needs every one of them,
MAX_FEW_SHOT_ROWS = 2000  # but on more rows, training once a fold would take too long.
# Where rows come in groups, a tenth of them has far fewer independent texts than it seems to.
MIN_MEAN_GROUP, MAX_GROUPED_ROWS = 1.5, 10_000


@dataclass(frozen=True)
class CrossValidation(Split[Corpus]):
    """`train` and `valid` are the first fold or, if no row can be tested, both all the rows."""

    folds: tuple[Split[Corpus], ...]
    tested: Split[Corpus]  # All the rows, and the folds' test rows, fold after fold.

    @property
    def pooled(self) -> Split[Corpus]:
        return self.tested

    def trial(self, recipe: Recipe) -> Recipe:
        """Two folds halve two examples a label, which leaves each term in one text only.

        A fold's model is never saved, so it may keep such terms.
        """
        changes: dict[str, Any] = {"keep_single_terms": True}
        applies = len(self.folds) == 2 and hasattr(recipe, "keep_single_terms")
        return replace(recipe, **changes) if applies else recipe


def is_small(corpus: Corpus) -> bool:
    """Whether to cross-validate, rather than to hold validation rows out."""
    rows, groups = len(corpus), len(np.unique(corpus.groups))
    if rows < MIN_ROWS or corpus.counts.max() == 1:
        return True
    if groups <= MAX_FEW_SHOT_ROWS and MIN_MEAN_GROUP * groups <= rows <= MAX_GROUPED_ROWS:
        return True
    return rows <= MAX_FEW_SHOT_ROWS and typical_examples(corpus) <= FEW_EXAMPLES


def cross_validation(corpus: Corpus, seed: int, multi_label: bool) -> CrossValidation:
    """Stratified folds. The only group of a class is never tested; that of a tag is a miss."""
    if len(np.unique(corpus.duplicates)) < 2:
        raise DataError(f"{corpus.documents.source} is too small: it needs two different texts.")
    if len(np.unique(corpus.groups)) < 2:
        raise too_small(corpus)
    count = fold_count(corpus, MAX_FOLDS)
    fold_of = fold_numbers(corpus.groups, corpus.classes, count, np.random.default_rng(seed))
    is_testable, folds, tested = ~is_dominant(corpus.groups), [], []
    for number in range(count):
        test = (fold_of == number) & is_testable
        if not multi_label:
            unlearnable = ~np.isin(corpus.classes, corpus.classes[~test])
            test &= ~np.isin(corpus.groups, corpus.groups[unlearnable])
        if test.any():
            tested.append(np.flatnonzero(without_copies(corpus, test)))
            folds.append(Split(corpus.take(~test), corpus.take(tested[-1])))
    if folds:
        logger.info(f"The data can't spare any rows: cross-validating in {len(folds)} folds.")
    else:
        apart = "that are not near-copies" if corpus.documents.groups is None else "in two groups"
        logger.warning(
            f"No class has two different texts {apart}, so nothing can be validated and the "
            "probabilities are not calibrated. Add rows, or give --valid."
        )
    first = folds[0] if folds else Split(corpus, corpus)
    pooled = Split(corpus, corpus.take(np.concatenate([np.empty(0, int), *tested])))
    return CrossValidation(first.train, first.valid, tuple(folds), pooled, needs_refit=bool(folds))


def held_out_parts[ScorerT](
    context: Context, recipe: Recipe, first: ScorerT, split: Split[Corpus]
) -> Iterator[tuple[ScorerT, Corpus]]:
    """The rows of `split.pooled.valid` in parts, each with a Scorer that has not learned it.

    The other folds' Scorers are fitted one at a time, so that each can be freed.
    """
    folds = split.folds if isinstance(split, CrossValidation) else (split,)
    for number, fold in enumerate(folds, 1):
        if number == 1:
            yield first, fold.valid
            continue
        logger.info(f"Training on fold {number} of {len(folds)}.")
        with progress.hidden():  # It would repeat the first fold's notes.
            scorer = context.fit(f"cross-validation {number}", split.trial(recipe), fold)
        yield scorer, fold.valid


def interval(split: Split[Corpus], metric: str, metrics: Metrics, weights: np.ndarray) -> Metrics:
    """The 95% interval of a cross-validated metric, in which each tested row has this weight.

    Copies are right or wrong together, so they count as one row (Kish's effective sample size).
    """
    if not (isinstance(split, CrossValidation) and split.folds):
        return {}
    totals = np.bincount(np.unique(split.pooled.valid.copies, return_inverse=True)[1], weights)
    rows = round(float(totals.sum() ** 2 / (totals @ totals))) if totals.any() else 1
    low, high = wilson_interval(metrics[metric], rows)
    logger.info(
        f"Cross-validated {metric} is {metrics[metric]:.3f}, with a 95% interval of {low:.3f} to "
        f"{high:.3f}. The saved model learns from more rows than any fold, so it may do better."
    )
    return {f"{metric}_low": low, f"{metric}_high": high}
