"""What a tagging model gives to its task."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from rec_tag.contracts import Context, Recipe, Scorer
from rec_tag.errors import OptionError
from rec_tag.lazy import tf
from rec_tag.options import option
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.serving import TextBatch, call_on_batches, call_scorer


class Ranking(NamedTuple):
    """The best k tags of each text of a batch, as a `TagScorer` returns them."""

    tags: tf.Tensor  # [B, k] int32 label numbers, best first. -1 fills a row that has fewer.
    scores: tf.Tensor  # [B, k] from 0 to 1, never rising along a row.
    kept: tf.Tensor | None = None  # [B] int32 counts, from a model with its own rule for them.


class TagScorer(Scorer):
    """What a `TaggingRecipe` returns. Implement `rank`, in TensorFlow ops that can be exported.

    Example:
        >>> class LinearScorer(rec_tag.TagScorer):
        ...     def rank(self, texts, k):
        ...         scores, tags = tf.math.top_k(tf.sigmoid(self.logits(texts)), k)
        ...         return rec_tag.Ranking(tags, scores)
    """

    def is_calibrated(self) -> bool:
        """Whether the scores were fitted as probabilities, on rows that counted as new."""
        return False

    def rank(self, texts: tf.Tensor, k: int) -> Ranking:
        """Rank the tags of a batch.

        Args:
            texts: One or more cleaned texts, [B].
            k: How many tags to return for each. There are at least so many.

        Returns:
            The tags, as places in the training corpus's `names`, and their scores.
        """
        raise NotImplementedError

    def rank_all(self, context: Context, texts: np.ndarray, k: int) -> Ranking:
        """`rank` for many texts, as arrays, while training. Override it to use the vector cache."""
        return call_scorer(partial(self.rank, k=k), texts)

    def rank_batch(self, batch: TextBatch, k: int) -> Ranking:
        """What the export calls. A Scorer that sets `reads_columns` overrides this instead."""
        return self.rank(batch.texts, k)

    def rank_rows(self, context: Context, data: Corpus, k: int) -> Ranking:
        """What validation calls."""
        if self.reads_columns:
            rank = partial(self.rank_batch, k=k)
            return call_on_batches(rank, data.texts, data.documents.features)
        return self.rank_all(context, data.texts, k)


def top_tags(logits: tf.Tensor, k: int) -> Ranking:
    """The Ranking of one sigmoid per tag."""
    best, tags = tf.math.top_k(logits, k)
    return Ranking(tags, tf.sigmoid(best))


@dataclass(frozen=True, kw_only=True)
class TagOptions:
    """The options that every tagging model has."""

    threshold: float | None = option(
        None, "keep tags that score at least this; by default it is tuned for F1", ge=0, le=1
    )
    min_precision: float | None = option(
        None, "keep as many tags as this precision allows on validation data", gt=0, le=1
    )
    max_tags: int = option(100, "how many ranked tags the saved model returns", ge=5)

    def __post_init__(self) -> None:
        if self.threshold is not None and self.min_precision is not None:
            raise OptionError("Give --threshold or --min-precision, not both.")


@dataclass(frozen=True, kw_only=True)
class TaggingRecipe(TagOptions, Recipe[Corpus]):
    """The base of a tagging model that is not one net. Its `fit` returns a `TagScorer`.

    `split.train` is a `Corpus`, with `texts` and a sparse matrix of `labels`. A row with no label
    is an example of a text that should get no tag. The task tunes the thresholds afterwards.
    """
