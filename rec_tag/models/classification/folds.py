"""Folds for the models that learn how to combine their members."""

from typing import NamedTuple

import numpy as np

from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.splitting import fold_count, folds

# A combiner has few weights. More rows, or rows times classes, would only cost time and memory.
MAX_TEST_ROWS, MAX_TEST_SCORES = 20_000, 5_000_000


class Fold(NamedTuple):
    train: np.ndarray  # Row numbers.
    test: np.ndarray


def held_out_folds(
    corpus: Corpus, most: int, rng: np.random.Generator, enough: int = MAX_TEST_ROWS
) -> list[Fold]:
    """Up to `most` folds, or until they have `enough` test rows. There may be none.

    A fold's training rows have two or more classes. A test row's class is among them, and its
    text is not.
    """
    count = fold_count(corpus, most)
    fold_of, chosen = folds(corpus, count, rng), []
    room = min(MAX_TEST_ROWS, MAX_TEST_SCORES // len(corpus.names))
    for number in range(count):
        train = np.flatnonzero(fold_of != number)
        learned = np.unique(corpus.classes[train])
        can_be_right = np.isin(corpus.classes, learned)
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
