"""Setting rows aside, in whole groups: a random share of them, or the latest."""

from dataclasses import dataclass

import numpy as np

from rec_tag.contracts import Split
from rec_tag.errors import DataError
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.folds import is_dominant

VALID_SHARE = 0.1
MAX_VALID_ROWS = 5_000
TEST_SHARE = 0.3


@dataclass(frozen=True)
class HoldOut(Split[Corpus]):
    everything: Corpus  # The training rows, and then all that were set aside.


def hold_out(corpus: Corpus, share: float, seed: int, stratified: bool) -> HoldOut:
    """Set about that share of the rows aside: the latest if they have times, or else at random."""
    if (times := corpus.documents.times) is None:
        aside = held_out_rows(corpus, share, np.random.default_rng(seed), stratified)
    else:
        aside = latest_rows(corpus, times, share)
        if stratified and np.ptp(corpus.classes[~aside]) == 0:
            raise DataError(
                f"The earlier rows of {corpus.documents.source} all have one class, so there is "
                "nothing to learn from them. Leave out --time-column."
            )
    parts = ~aside, without_copies(corpus, aside), np.argsort(aside, kind="stable")
    return HoldOut(*map(corpus.take, parts))


def held_out_rows(
    corpus: Corpus, share: float, rng: np.random.Generator, stratified: bool
) -> np.ndarray:
    """[N] mask of about that share of the rows. If `stratified`, no class loses its last group."""
    _, first, group_of = np.unique(corpus.groups, return_index=True, return_inverse=True)
    classes = corpus.classes + 1 if stratified else np.zeros(len(corpus), int)
    places, sizes = _shuffled_places(classes[first], rng)
    # Taking groups in this order takes about the same share of every stratum.
    turns = (places - rng.random(len(places))) / sizes
    turns[group_of[is_dominant(corpus.groups, share)]] = -np.inf
    by_turn = np.argsort(turns[group_of], kind="stable")
    staying = group_of[by_turn[np.unique(classes[by_turn], return_index=True)[1]]]
    turns[staying] = -np.inf
    order = np.argsort(turns)[np.isinf(turns).sum() :]
    if not len(order):
        raise too_small(corpus, " of one class" if stratified else "")
    return _first_groups(group_of, order, share)


def latest_rows(corpus: Corpus, times: np.ndarray, share: float) -> np.ndarray:
    """[N] mask of about that share of the rows. A group is as old as its earliest row.

    A row with no time is older than all, and of two at one time the later in the file is newer.
    """
    _, group_of = np.unique(corpus.groups, return_inverse=True)
    oldest_first = group_of[np.argsort(np.nan_to_num(times, nan=-np.inf), kind="stable")]
    starts = np.unique(oldest_first, return_index=True)[1]
    order = np.argsort(starts)[:0:-1]  # The oldest group always stays.
    order = order[~np.isin(order, group_of[np.isnan(times)])]
    if not len(order):
        raise too_small(corpus, " with a time")
    is_large = np.isin(order, group_of[is_dominant(corpus.groups, share)])
    return _first_groups(group_of, order if is_large.all() else order[~is_large], share)


def without_copies(corpus: Corpus, aside: np.ndarray) -> np.ndarray:
    """The rows under this mask that have no near-copy outside it, unless none would be left.

    Only copies in different values of --group can lie on both sides.
    """
    new = aside & ~np.isin(corpus.copies, corpus.copies[~aside])
    return new if new.any() else aside


def too_small(corpus: Corpus, which: str = "") -> DataError:
    parts = "different texts" if corpus.documents.groups is None else "values of --group"
    return DataError(
        f"{corpus.documents.source} is too small to set rows aside: it needs two {parts}{which}. "
        "Add rows, or give --valid."
    )


def _first_groups(group_of: np.ndarray, order: np.ndarray, share: float) -> np.ndarray:
    """[N] mask of the groups in this order that come closest to the share, and at least one."""
    sizes = np.bincount(group_of)[order]
    count = np.sum(sizes.cumsum() - sizes / 2 < share * len(group_of))
    return np.isin(group_of, order[: max(count, 1)])


def _shuffled_places(strata: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each group's place in a random order of its stratum, and that stratum's size."""
    sizes = np.bincount(strata)
    order = np.lexsort((rng.random(len(strata)), strata))
    return np.argsort(order) - (sizes.cumsum() - sizes)[strata], sizes[strata]
