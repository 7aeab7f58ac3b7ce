"""What the retrievers are asked, and what they answer."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from rec_tag.ops.sparse import CooBatch
from rec_tag.text.words import Words

PROPOSALS = 50  # How many tags a retriever puts forward.


class Query(NamedTuple):
    """A batch of texts. One that is in the index is scored as if its own row were not."""

    words: Words
    vectors: tf.Tensor  # [B, D] from the encoder, centred and of length 1. With none, D is 0.
    left_out_rows: tf.Tensor  # [B] int32 rows of the index; -1 for a new text.
    left_out_tags: CooBatch

    @property
    def is_left_out(self) -> tf.Tensor:
        """[B]: 1 for a text of the index, 0 for a new one."""
        return tf.cast(self.left_out_rows >= 0, tf.float32)


class CandidateTags(NamedTuple):
    tags: tf.Tensor  # [B, C] int32
    left_out: tf.Tensor  # [B, C]: what the text itself added to the tag's statistics.
    counts: tf.Tensor  # [B, C]: how many other texts have the tag.
    fused_scores: tf.Tensor  # [B, C]


class Proposals(NamedTuple):
    tags: tf.Tensor  # [B, n] int32, best first. -1 pads.
    scores: tf.Tensor  # [B, n]. 0 pads.
    weight: float = 1.0


class RetrieverOutput(NamedTuple):
    proposals: Proposals
    features: Callable[[CandidateTags], list[tf.Tensor]]  # Each [B, C] or [B, 1].
    strong: int = 0  # So many of the first features would rank well on their own.


def scaled_log(values: tf.Tensor, floor: float) -> tf.Tensor:
    """A logarithm that is 0 at 0, and flat well below `floor`."""
    return tf.math.log1p(tf.maximum(values, 0.0) / floor)
