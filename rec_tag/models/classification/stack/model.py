"""Stacked generalization (Wolpert 1992): a second learner on its members' out-of-fold outputs."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal

import numpy as np

from rec_tag.contracts import Context, Recipe, Split
from rec_tag.errors import OptionError
from rec_tag.lazy import tf
from rec_tag.models.classification.stack.combiners import (
    BoostedLabels,
    Combiner,
    LogisticProbabilities,
    mean_probabilities,
)
from rec_tag.options import flag, option
from rec_tag.progress import logger
from rec_tag.registry import lookup, parse_spec, register, split_specs
from rec_tag.tasks.classification.recipe import ClassificationRecipe, ClassScorer
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.folds import Fold, held_out_folds, tested_rows

# These act after a model is fitted, so a member would ignore them.
TOP_LEVEL_OPTIONS = {"refit", "threshold", "min_precision"}


@register("stack", task="classification")
class Stack(ClassificationRecipe):
    """Any classifiers, joined by a learner that is fitted on their out-of-fold outputs.

    Wolpert (1992), Stacked Generalization.
    """

    members: tuple[str, ...] = option(
        ("naive_bayes", "svm"), "the models to join, as in svm:cost=2,kim_cnn", min_length=1
    )
    combiner: Literal["logistic", "xgboost"] = option(
        "logistic", "logistic regression on the members' probabilities, or XGBoost on their labels"
    )
    folds: int = option(5, "each member is trained this many times, and once on all rows", ge=2)

    def fit(self, context: Context, split: Split[Corpus]) -> StackScorer:
        if self.combiner == "xgboost" and not find_spec("xgboost"):
            raise OptionError("--combiner xgboost needs XGBoost: pip install 'rec_tag[xgboost]'.")
        members = self.recipes()
        combiner: Combiner = mean_probabilities
        if folds := held_out_folds(split.train, self.folds, context.rng("folds")):
            outputs = self.out_of_fold(context, split, folds)
            classes = split.train.classes[tested_rows(folds)]
            kind = BoostedLabels if self.combiner == "xgboost" else LogisticProbabilities
            combiner = kind(context.checkpointed("combiner", lambda: kind.fit(outputs, classes)))
        scorers = [context.fit(name, member, split) for name, member in members.items()]
        return StackScorer(scorers, combiner, all(each.needs_shared_terms for each in scorers))

    def recipes(self) -> dict[str, Recipe]:
        recipes: dict[str, Recipe] = {}
        for spec in split_specs(self.members):
            name, options = parse_spec(spec)
            if (entry := lookup(name)).task != "classification":
                raise OptionError(f"--members can't hold {name}: it is a {entry.task} model.")
            for refused in TOP_LEVEL_OPTIONS & options.keys():
                raise OptionError(
                    f"{flag(refused)} has no effect on the member {name}. Give it to stack itself."
                )
            recipes[f"{len(recipes) + 1} {name}"] = entry.configure(options)
        return recipes

    def out_of_fold(self, context: Context, split: Split[Corpus], folds: list[Fold]) -> np.ndarray:
        """Probabilities [N, members, C] of the folds' test rows."""
        train, outputs = split.train, []
        for number, fold in enumerate(folds, 1):
            logger.info(f"Training the members on fold {number} of {len(folds)}.")
            # Nets stop early on the validation rows, so the test rows have no say in anything.
            part = Split(train.take(fold.train), split.valid)
            scorers = (
                context.fit(f"fold {number}/{name}", member, part)
                for name, member in self.recipes().items()
            )
            answers = [scorer.score_all(context, train.texts[fold.test]) for scorer in scorers]
            outputs.append(np.stack(answers, axis=1))
        return np.concatenate(outputs)


@dataclass
class StackScorer(ClassScorer):
    members: list[ClassScorer]
    combiner: Combiner
    needs_shared_terms: bool

    def probabilities(self, texts: tf.Tensor) -> tf.Tensor:
        outputs = tf.stack([member.probabilities(texts) for member in self.members], axis=1)
        return tf.nn.softmax(self.combiner(outputs))
