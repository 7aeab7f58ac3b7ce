"""Validating on data that is too small to spare any rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rec_tag.contracts import Split
from rec_tag.errors import DataError
from rec_tag.lazy import tf
from rec_tag.progress import logger
from rec_tag.tasks.documents import splitting
from rec_tag.tasks.documents.corpus import Corpus

MAX_FOLDS = 5
MIN_ROWS = 400  # A tenth of fewer rows would measure next to nothing.
FEW_EXAMPLES = 10  # A label with no more than this needs every one of them,
MAX_FEW_SHOT_ROWS = 2000  # but on more rows, training once a fold would take too long.


@dataclass(frozen=True)
class CrossValidation(Split[Corpus]):
    """`train` and `valid` are the first fold or, if no row can be tested, both all the rows."""

    folds: tuple[Split[Corpus], ...]
    pooled: Split[Corpus]  # All the rows, and those that some fold tests.


def is_small(corpus: Corpus) -> bool:
    """Whether to cross-validate, rather than to hold validation rows out."""
    if len(corpus) < MIN_ROWS or corpus.counts.max() == 1:
        return True
    return len(corpus) <= MAX_FEW_SHOT_ROWS and splitting.typical_examples(corpus) <= FEW_EXAMPLES


def cross_validation(corpus: Corpus, seed: int, multi_label: bool) -> CrossValidation:
    """Stratified folds. The only text of a class is never tested; that of a tag is a miss."""
    if len(np.unique(corpus.groups)) < 2:
        raise DataError(f"{corpus.documents.source} is too small: it needs two different texts.")
    count = splitting.fold_count(corpus, MAX_FOLDS)
    fold_of = splitting.folds(corpus, count, np.random.default_rng(seed))
    folds, tested = [], np.zeros(len(corpus), bool)
    for number in range(count):
        test = fold_of == number
        if not multi_label:
            unlearnable = ~np.isin(corpus.classes, corpus.classes[~test])
            test &= ~np.isin(corpus.groups, corpus.groups[unlearnable])
        if test.any():
            folds.append(Split(corpus.take(~test), corpus.take(test)))
            tested |= test
    if folds:
        logger.info(f"The data can't spare any rows: cross-validating in {len(folds)} folds.")
    else:
        logger.warning(
            "No class has two different texts, so nothing can be validated and the probabilities "
            "are not calibrated. Add rows, or give --valid."
        )
    first = folds[0] if folds else Split(corpus, corpus)
    pooled = Split(corpus, corpus.take(tested))
    return CrossValidation(first.train, first.valid, tuple(folds), pooled)


class OutOfFoldOutputs[Outputs]:
    """Looks up what each tested text got from the model that had not learned it.

    A Scorer built on this stands for all the folds' models, so that a task can tune and measure
    on the pooled rows as it does on validation rows.
    """

    def __init__(self, folds: Sequence[Split[Corpus]], outputs: Sequence[Outputs]) -> None:
        """`outputs` has, for each fold, an array or a tuple of arrays with a row per test row."""
        texts = np.concatenate([fold.valid.texts for fold in folds])
        row_of = {text: row for row, text in enumerate(texts)}
        entries = tf.lookup.KeyValueTensorInitializer(list(row_of), list(row_of.values()))
        self.rows = tf.lookup.StaticHashTable(entries, default_value=0)
        self.outputs = tf.nest.map_structure(
            lambda *parts: None if parts[0] is None else tf.concat(parts, 0), *outputs
        )

    def __call__(self, texts: tf.Tensor) -> Outputs:
        rows = self.rows.lookup(texts)
        return tf.nest.map_structure(
            lambda part: None if part is None else tf.gather(part, rows), self.outputs
        )
