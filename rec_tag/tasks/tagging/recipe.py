"""What a tagging model gives to its task."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from rec_tag.contracts import Recipe, Scorer
from rec_tag.errors import OptionError
from rec_tag.lazy import tf
from rec_tag.options import option
from rec_tag.tasks.documents.corpus import Corpus


class Ranking(NamedTuple):
    tags: tf.Tensor  # [B, k] int32 label numbers, best first. -1 fills a row that has fewer.
    scores: tf.Tensor  # [B, k] from 0 to 1, never rising along a row.
    kept: tf.Tensor | None = None  # [B] int32 counts, from a model with its own rule for them.


class TagScorer(Scorer):
    def rank(self, texts: tf.Tensor, k: int) -> Ranking:
        """The best `k` tags of one or more cleaned texts [B]. There are at least `k` labels."""
        raise NotImplementedError


def top_tags(logits: tf.Tensor, k: int) -> Ranking:
    """The Ranking of one sigmoid per tag."""
    best, tags = tf.math.top_k(logits, k)
    return Ranking(tags, tf.sigmoid(best))


@dataclass(frozen=True, kw_only=True)
class TagOptions:
    threshold: float | None = option(
        None, "keep tags that score at least this; by default it is tuned for set_f1", ge=0, le=1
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
    """The base of a tagging model that is not one net. Its `fit` returns a TagScorer."""
