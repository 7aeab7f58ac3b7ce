"""What a classification model gives to its task."""

from __future__ import annotations

from dataclasses import dataclass

from rec_tag.contracts import Recipe, Scorer
from rec_tag.lazy import tf
from rec_tag.tasks.documents.corpus import Corpus


class ClassScorer(Scorer):
    def probabilities(self, texts: tf.Tensor) -> tf.Tensor:
        """One or more cleaned texts [B] to [B, classes]. The task tunes a temperature on top."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class ClassificationRecipe(Recipe[Corpus]):
    """The base of a classification model that is not one net. Its `fit` returns a ClassScorer."""
