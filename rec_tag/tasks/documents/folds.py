"""Folds that keep each group of rows together, for cross-validation and inside the ensembles."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rec_tag.tasks.documents.corpus import Corpus

# A combiner has few weights. More rows, or rows times classes, would only cost time and memory.
MAX_TEST_ROWS, MAX_TEST_SCORES = 20_000, 5_000_000
# A group dominates if it is over this share of the tested rows, and so many times the usual size.
MAX_GROUP_SHARE, MAX_GROUP_RATIO = 0.1, 5


class Fold(NamedTuple):
    train: np.ndarray  # Row numbers.
    test: np.ndarray


def fold_numbers(
    groups: np.ndarray, strata: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """[N] numbers below `count`, equal within a group and even over each stratum's groups."""
    _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
    order = np.lexsort((rng.random(len(first)), strata[first]))
    return (np.argsort(order) % count)[group_of]


def is_dominant(groups: np.ndarray, share: float = 1.0) -> np.ndarray:
    """[N] mask of the groups that would decide a metric on that share of the rows.

    They are learned from, but not tested.
    """
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    usual = np.quantile(sizes, 0.5, method="lower")
    return (sizes > max(MAX_GROUP_SHARE * share * len(groups), MAX_GROUP_RATIO * usual))[group_of]


def typical_examples(corpus: Corpus) -> float:
    """How many groups a row's label has, at the median."""
    rows, labels = corpus.labels.nonzero()
    pairs = pd.DataFrame({"group": corpus.groups[rows], "label": labels}).drop_duplicates()
    return float(np.median(np.bincount(pairs["label"])[pairs["label"]]))


def fold_count(corpus: Corpus, most: int) -> int:
    """With more folds than examples, a tested row's label would be rarer than all the others."""
    return int(np.clip(typical_examples(corpus), 2, most))


def held_out_folds(
    corpus: Corpus, most: int, rng: np.random.Generator, enough: int = MAX_TEST_ROWS
) -> list[Fold]:
    """Up to `most` folds of classified rows, or until they test `enough`. There may be none.

    A fold's training rows have two or more classes. A test row's class is among them, and its
    group is not.
    """
    count = fold_count(corpus, most)
    fold_of, chosen = fold_numbers(corpus.groups, corpus.classes, count, rng), []
    room = min(MAX_TEST_ROWS, MAX_TEST_SCORES // len(corpus.names))
    is_testable = ~is_dominant(corpus.groups)
    for number in range(count):
        train = np.flatnonzero(fold_of != number)
        learned = np.unique(corpus.classes[train])
        can_be_right = is_testable & np.isin(corpus.classes, learned)
        test = rng.permutation(np.flatnonzero((fold_of == number) & can_be_right))[:room]
        if len(test) and len(learned) > 1:
            chosen.append(Fold(train, test))
            room -= len(test)
        if sum(len(fold.test) for fold in chosen) >= enough:
            break
    return chosen


def tested_rows(chosen: list[Fold]) -> np.ndarray:
    """The test rows of all the folds, in order."""
    return np.concatenate([np.empty(0, int), *(fold.test for fold in chosen)])
