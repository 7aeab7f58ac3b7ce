"""What the retrievers learn from, what they are asked, and what they answer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.ops.sparse import CooBatch
from rec_tag.text.words import Words

PROPOSALS = 50  # How many tags a retriever puts forward.


@dataclass(frozen=True)
class TrainingIndex:
    """The training data with a row per distinct text, so that leaving a row out leaves no twin."""

    texts: np.ndarray
    labels: sparse.csr_array  # [N, tags]: the share of a text's copies that have the tag.

    @classmethod
    def of(cls, texts: np.ndarray, labels: sparse.csr_array, groups: np.ndarray) -> TrainingIndex:
        _, first, group, sizes = np.unique(groups, True, True, True)
        shares = (1 / sizes[group]).astype(np.float32)
        places = group.astype(np.int32), np.arange(len(group), dtype=np.int32)
        return cls(texts[first], sparse.csr_array((shares, places)) @ labels)

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def counts(self) -> np.ndarray:
        return self.labels.sum(0)


class Query(NamedTuple):
    """A batch of texts. One that is in the TrainingIndex is scored as if its own row were not."""

    words: Words
    vectors: tf.Tensor  # [B, D] from the encoder, centred and of length 1. With none, D is 0.
    left_out_rows: tf.Tensor  # [B] int32 rows of the TrainingIndex; -1 for a new text.
    left_out_tags: CooBatch

    @property
    def is_left_out(self) -> tf.Tensor:
        """[B]: 1 for a text of the TrainingIndex, 0 for a new one."""
        return tf.cast(self.left_out_rows >= 0, tf.float32)


class CandidateTags(NamedTuple):
    tags: tf.Tensor  # [B, C] int32
    left_out: tf.Tensor  # [B, C]: what the text itself added to the tag's statistics.
    counts: tf.Tensor  # [B, C]: how many other texts have the tag.


class RetrieverOutput(NamedTuple):
    proposals: list[tf.Tensor]  # Each [B, n] tags, best first. -1 pads.
    features: Callable[[CandidateTags], list[tf.Tensor]]  # Features, each [B, C] or [B, 1].


def scaled_log(values: tf.Tensor, floor: float) -> tf.Tensor:
    """A logarithm that is 0 at 0, and flat well below `floor`."""
    return tf.math.log1p(tf.maximum(values, 0.0) / floor)
