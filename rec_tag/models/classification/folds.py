"""Folds for the models that learn how to combine their members."""

from typing import NamedTuple

import numpy as np

from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.splitting import folds

# A combiner has few weights. More rows, or rows times classes, would only cost time and memory.
MAX_HELD_ROWS, MAX_HELD_SCORES = 20_000, 20_000_000


class Fold(NamedTuple):
    learned: np.ndarray  # Row numbers.
    held: np.ndarray


def held_out_folds(
    corpus: Corpus, count: int, rng: np.random.Generator, enough: int = MAX_HELD_ROWS
) -> list[Fold]:
    """Up to `count` folds, or until `enough` rows are held.

    A held row's class is among the learned rows, and its text is not.
    """
    fold_of, chosen = folds(corpus, count, rng), []
    room = min(MAX_HELD_ROWS, MAX_HELD_SCORES // len(corpus.names))
    for number in range(count):
        learned = np.flatnonzero(fold_of != number)
        can_be_right = np.isin(corpus.classes, corpus.classes[learned])
        held = rng.permutation(np.flatnonzero((fold_of == number) & can_be_right))[:room]
        if len(held):
            chosen.append(Fold(learned, held))
            room -= len(held)
        if sum(len(fold.held) for fold in chosen) >= enough:
            break
    return chosen
