"""What a retriever learns from, what it is asked, and what it answers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from rec_tag.contracts import Context
from rec_tag.models.tagging.tagger.index import TrainingIndex
from rec_tag.models.tagging.tagger.tagged_rows import TaggedRows
from rec_tag.ops.sparse import CooBatch
from rec_tag.text.words import Words

PROPOSALS = 50  # How many tags a retriever puts forward.


class Query(NamedTuple):
    """A batch of texts that the retriever has not learned from."""

    words: Words
    terms: CooBatch  # As in `TrainingIndex.terms`.
    vectors: tf.Tensor  # [B, D], as in `TrainingIndex.vectors`.


class CandidateTags(NamedTuple):
    tags: tf.Tensor  # [B, C] int32
    counts: tf.Tensor  # [B, C]: how many texts have the tag.
    fused_scores: tf.Tensor  # [B, C]


class Proposals(NamedTuple):
    tags: tf.Tensor  # [B, n] int32, best first. -1 pads.
    scores: tf.Tensor  # [B, n]. 0 pads.
    weight: float = 1.0


class RetrieverOutput(NamedTuple):
    proposals: Proposals
    features: Callable[[CandidateTags], list[tf.Tensor]]  # Each [B, C] or [B, 1].
    strong: int = 0  # So many of the first features would rank well on their own.


type Search = Callable[[Query], list[RetrieverOutput]]


class Retriever(ABC):
    """Proposes tags for a text, and gives the reranker features of the candidates.

    It is made once, for work that needs no labels. It is then fitted once for each fold and once
    on all the rows, and only that last `Search` is saved.
    """

    def __init__(self, context: Context, index: TrainingIndex) -> None:
        self.index = index

    @classmethod
    def applies(cls, train: TaggedRows) -> bool:
        """Whether it is worth using on this data."""
        return True

    @abstractmethod
    def fit(self, context: Context, train: TaggedRows) -> Search:
        """A search in ops that can be exported. It must hold nothing of a single text."""


def scaled_log(values: tf.Tensor, floor: float) -> tf.Tensor:
    """A logarithm that is 0 at 0, and flat well below `floor`."""
    return tf.math.log1p(tf.maximum(values, 0.0) / floor)
