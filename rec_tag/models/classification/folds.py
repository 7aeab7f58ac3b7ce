"""Folds for the models that learn how to combine their members."""

from typing import NamedTuple

import numpy as np

from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.splitting import folds

# A combiner has few weights. More rows, or rows times classes, would only cost time and memory.
MAX_TEST_ROWS, MAX_TEST_SCORES = 20_000, 20_000_000


class Fold(NamedTuple):
    train: np.ndarray  # Row numbers.
    test: np.ndarray


def held_out_folds(
    corpus: Corpus, count: int, rng: np.random.Generator, enough: int = MAX_TEST_ROWS
) -> list[Fold]:
    """Up to `count` folds, or until they have `enough` test rows.

    A test row's class is among the fold's training rows, and its text is not.
    """
    fold_of, chosen = folds(corpus, count, rng), []
    room = min(MAX_TEST_ROWS, MAX_TEST_SCORES // len(corpus.names))
    for number in range(count):
        train = np.flatnonzero(fold_of != number)
        can_be_right = np.isin(corpus.classes, corpus.classes[train])
        test = rng.permutation(np.flatnonzero((fold_of == number) & can_be_right))[:room]
        if len(test):
            chosen.append(Fold(train, test))
            room -= len(test)
        if sum(len(fold.test) for fold in chosen) >= enough:
            break
    return chosen
