"""What a classification model gives to its task."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from rec_tag.contracts import Context, Recipe, Scorer
from rec_tag.errors import OptionError
from rec_tag.lazy import tf
from rec_tag.options import option
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.serving import TextBatch, call_on_batches, call_scorer


class ClassScorer(Scorer):
    """What a classification Recipe's `fit` returns. A subclass gives `probabilities`.

    Example:
        >>> class Undecided(rec_tag.ClassScorer):
        ...     def probabilities(self, texts):
        ...         return tf.fill([tf.size(texts), 2], 0.5)
    """

    # Whether it knows only the terms that two training texts share, and nothing pretrained.
    needs_shared_terms: bool = False

    def probabilities(self, texts: tf.Tensor) -> tf.Tensor:
        """Score a batch, in ops that can be exported.

        Args:
            texts: One or more cleaned texts, [B].

        Returns:
            [B, classes], in the order of `Corpus.names`. The task tunes a temperature on top.
        """
        raise NotImplementedError

    def score_all(self, context: Context, texts: np.ndarray) -> np.ndarray:
        """`probabilities` of many texts, while training. Override it to use the vector cache."""
        return call_scorer(self.probabilities, texts)

    def score_batch(self, batch: TextBatch) -> tf.Tensor:
        """What the export calls. A Scorer that sets `reads_columns` overrides this instead."""
        return self.probabilities(batch.texts)

    def score_rows(self, context: Context, data: Corpus) -> np.ndarray:
        """What validation calls."""
        if self.reads_columns:
            return call_on_batches(self.score_batch, data.texts, data.documents.features)
        return self.score_all(context, data.texts)


@dataclass(frozen=True, kw_only=True)
class ClassOptions:
    """The options that every classification model has."""

    class_weight: Literal["balanced", None] = option(
        None, "balanced makes every class count alike, however few rows it has"
    )
    threshold: float | None = option(
        None, "give no class to a text whose best probability is below this", ge=0, le=1
    )
    min_precision: float | None = option(
        None, "answer as many texts as this precision allows on validation data", gt=0, le=1
    )

    # Whether `fit` uses `class_weights`. If not, the task multiplies the probabilities by them.
    weighs_classes: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.threshold is not None and self.min_precision is not None:
            raise OptionError("Give --threshold or --min-precision, not both.")

    def class_weights(self, data: Corpus) -> np.ndarray:
        """[classes] float32: how much a row of each counts, as in scikit-learn."""
        weights, present = np.ones(len(data.names), np.float32), data.counts > 0
        if self.class_weight == "balanced":
            weights[present] = data.counts[present].mean() / data.counts[present]
        return weights


@dataclass(frozen=True, kw_only=True)
class ClassificationRecipe(ClassOptions, Recipe[Corpus]):
    """The base of a classification model that is not one net.

    A subclass declares its options as fields, and gives `fit`, which returns a `ClassScorer`.
    Class weights, calibration and abstention are added by the task.

    Example:
        >>> @rec_tag.register("undecided", task="classification")
        ... class UndecidedRecipe(rec_tag.ClassificationRecipe):
        ...     def fit(self, context, split):
        ...         return Undecided()
    """
