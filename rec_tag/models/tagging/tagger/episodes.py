"""How the reranker gets to see training texts as if they were new.

Usually each text is simply left out of the index in turn. Two kinds of data need the index to be
built again with parts missing, which few-shot learning calls an episode:

- If the tags were given equally many rows, a left-out text's tag is always the one that has a row
  less. The reranker would learn just that, so each half of the rows is ranked by the other half.
- If some tags have no example, other tags lose theirs for an episode, and the reranker learns how
  far to trust a name alone.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rec_tag.models.tagging.tagger.index import TrainingIndex

MAX_BALANCED_COUNT = 100  # With more rows a tag, the reranker can't see that one is missing.
MASKED_SHARE = 0.2  # Of the tags.
ENOUGH_MASKED = 20  # With fewer masked tags in an episode, there are more episodes,
MAX_EPISODES = 4  # up to this many.


class Episode(NamedTuple):
    part: TrainingIndex  # What is left of the index.
    masked: np.ndarray  # [tags] mask of those whose examples `part` lacks.
    rows: np.ndarray  # The texts to rank, as rows of the whole index.
    left_out_rows: np.ndarray  # Their rows in `part`, or -1.


def episodes(
    index: TrainingIndex, rows: int, zero_shot: bool, rng: np.random.Generator
) -> Iterator[Episode]:
    """Episodes with up to `rows` texts to rank in all. A plain one has `index` itself."""
    no_row, no_tag = np.zeros(len(index), bool), np.zeros(len(index.counts), bool)
    masks = _tag_masks(index, rng) if zero_shot else [no_tag]
    halves = _halves(index, rng) if is_balanced(index.counts) else []
    count = max(len(masks), len(halves) if len(index) < 2 * rows else 1)
    for number in range(count):
        masked = masks[number % len(masks)]
        removed = halves[number % 2] if halves else no_row
        asked = removed if halves else ~no_row
        # A new tag's texts may be among the training texts, without that tag, or not at all.
        removed = removed | (index.labels @ (masked & (rng.random(len(masked)) < 0.5)) > 0)
        if removed.all():
            continue
        part = index.without(removed, masked) if removed.any() or masked.any() else index
        if halves:  # In the whole index, every tag can be found.
            is_known = index.labels @ (masked | (part.counts > 0)) > 0
            asked = asked & (is_known | (index.labels.sum(1) == 0))
        chosen = rng.permutation(np.flatnonzero(asked))[: -(-rows // count)]
        if len(chosen):
            places = np.where(removed, -1, np.cumsum(~removed) - 1)
            yield Episode(part, masked, chosen, places[chosen])


def is_balanced(counts: np.ndarray) -> bool:
    """Whether many tags have exactly so many rows, and next to none has one more."""
    counts = np.rint(counts[counts > 0]).astype(int)
    tags = np.bincount(counts, minlength=MAX_BALANCED_COUNT + 2)[: MAX_BALANCED_COUNT + 2]
    uses = tags * np.arange(len(tags))
    is_edge = (tags[:-1] >= min(3, len(counts))) & (uses[1:] < uses[:-1] / 4)
    return bool(uses[:-1][is_edge].sum() >= counts.sum() / 4)


def _halves(index: TrainingIndex, rng: np.random.Generator) -> list[np.ndarray]:
    """Two masks of rows, which share each tag's rows evenly. A row goes by its rarest tag."""
    rarest = index.labels.sign().multiply(np.arange(len(index.counts)) + 1).max(1).toarray()
    order = np.lexsort((rng.random(len(index)), rarest))
    is_even = np.argsort(order) % 2 == 0
    return [is_even, ~is_even]


def _tag_masks(index: TrainingIndex, rng: np.random.Generator) -> list[np.ndarray]:
    """A tag that has no example is unlikely to be a very common one, so those keep theirs."""
    seen = np.argsort(-index.counts, kind="stable")[: np.count_nonzero(index.counts)]
    eligible = rng.permutation(seen[len(seen) // 20 :])
    size = max(round(MASKED_SHARE * len(eligible)), 1)
    count = min(-(-ENOUGH_MASKED // size), MAX_EPISODES, len(eligible))
    numbers = np.arange(len(index.counts))
    return [np.isin(numbers, eligible[n * size : (n + 1) * size]) for n in range(count)]
