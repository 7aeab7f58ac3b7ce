"""Splitting a corpus into parts that share no text."""

import numpy as np

from rec_tag.errors import DataError
from rec_tag.tasks.documents.corpus import Corpus

VALID_SHARE = 0.1
MAX_VALID_ROWS = 5_000
TEST_SHARE = 0.3


def held_out_rows(
    corpus: Corpus, share: float, rng: np.random.Generator, stratified: bool
) -> np.ndarray:
    """[N] mask of about that share of the rows. If `stratified`, no class loses its last text."""
    group_of, strata = _groups(corpus, stratified)
    places, sizes = _shuffled_places(strata, rng)
    eligible = np.flatnonzero(places > 0)
    if not len(eligible):
        raise DataError(
            f"{corpus.documents.source} is too small to set rows aside: it needs two "
            f"different texts{' of one class' if stratified else ''}. Add rows, or give --valid."
        )
    # Taking groups in this order takes about the same share of every stratum.
    turns = (places - rng.random(len(places))) / sizes
    wanted = max(round(share * len(strata)), 1)
    return np.isin(group_of, eligible[np.argsort(turns[eligible])[:wanted]])


def typical_examples(corpus: Corpus) -> float:
    """How many rows a row's label has, at the median."""
    return float(np.median(corpus.counts[corpus.labels.indices]))


def fold_count(corpus: Corpus, most: int) -> int:
    """With more folds than examples, a tested row's label would be rarer than all the others."""
    return int(np.clip(typical_examples(corpus), 2, most))


def folds(corpus: Corpus, count: int, rng: np.random.Generator) -> np.ndarray:
    """[N] fold numbers below `count`, stratified by first label. Duplicates share a fold."""
    group_of, strata = _groups(corpus, stratified=True)
    order = np.lexsort((rng.random(len(strata)), strata))
    return (np.argsort(order) % count)[group_of]


def _groups(corpus: Corpus, stratified: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each row's group of duplicates, and each group's stratum."""
    _, first, group_of = np.unique(corpus.groups, return_index=True, return_inverse=True)
    return group_of, corpus.classes[first] + 1 if stratified else np.zeros(len(first), int)


def _shuffled_places(strata: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each group's place in a random order of its stratum, and that stratum's size."""
    sizes = np.bincount(strata)
    order = np.lexsort((rng.random(len(strata)), strata))
    return np.argsort(order) - (sizes.cumsum() - sizes)[strata], sizes[strata]
