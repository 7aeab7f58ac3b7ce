"""How the reranker gets to see training texts as if they were new.

Each fold's texts are ranked by retrievers that have learned from the other folds, so neither a
text nor any of its group shows the reranker its tags. If some tags have no example, other tags lose
theirs for a fold, and the reranker learns how far to trust a name alone.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rec_tag.models.tagging.tagger.tagged_rows import TaggedRows

MASKED_SHARE = 0.2  # Of the tags.


class Episode(NamedTuple):
    train: TaggedRows
    masked: np.ndarray  # [tags] mask of those whose examples `train` lacks.
    test: np.ndarray  # The rows to rank.


def episodes(
    whole: TaggedRows, fold_of: np.ndarray, wanted: int, zero_shot: bool, rng: np.random.Generator
) -> Iterator[Episode]:
    """One for each fold, until they have nearly `wanted` rows to rank."""
    numbers, room = np.unique(fold_of), wanted
    # Two folds halve two examples a tag. An episode is never saved, so it may keep single texts.
    keep_single = whole.keep_single or len(numbers) == 2
    masks = _tag_masks(whole.counts, len(numbers), rng) * zero_shot
    for number, masked in zip(numbers, masks, strict=True):
        # A new tag's texts may be among the training texts, without that tag, or not at all.
        is_absent = whole.labels @ (masked & (rng.random(len(masked)) < 0.5)) > 0
        rows = np.flatnonzero((fold_of != number) & ~is_absent)
        test = rng.permutation(np.flatnonzero(fold_of == number))[:room]
        if len(rows):
            labels = whole.labels[rows] @ sparse.diags_array(~masked, dtype=np.float32)
            train = replace(whole, rows=rows, labels=labels, keep_single=keep_single)
            yield Episode(train, masked, test)
            if (room := room - len(test)) < wanted / 10:
                return


def zero_shot_bias(counts: np.ndarray, zero_shot: np.ndarray) -> float:
    """The reranker takes a tag with no example to be as common as the tags that were masked.

    That fits a few new tags, but not a large vocabulary that is mostly unused. So all of them
    together are taken to be no more common than five tags, or than a twentieth of the tags.
    """
    most = max(np.count_nonzero(counts) / 20, 5)
    return float(np.log(most / max(zero_shot.sum(), most)))


def _tag_masks(counts: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """[folds, tags]. A tag with no example is seldom a very common one, so those keep theirs."""
    seen = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    eligible = rng.permutation(seen[len(seen) // 20 :])
    size = max(round(MASKED_SHARE * len(eligible)), 1)
    masks = np.zeros((folds, len(counts)), bool)
    for number, mask in enumerate(masks):
        mask[np.roll(eligible, -number * size)[:size]] = True
    return masks
