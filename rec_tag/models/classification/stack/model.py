"""Stacked generalization (Wolpert 1992): a second learner on its members' out-of-fold outputs."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal

import numpy as np

from rec_tag.contracts import Context, Recipe, Split
from rec_tag.errors import DataError, OptionError
from rec_tag.lazy import tf
from rec_tag.models.classification.folds import held_out_folds
from rec_tag.models.classification.stack.combiners import (
    BoostedLabels,
    Combiner,
    LogisticProbabilities,
)
from rec_tag.options import flag, option
from rec_tag.progress import logger
from rec_tag.registry import lookup, parse_spec, register, split_specs
from rec_tag.tasks.classification.recipe import ClassificationRecipe, ClassScorer
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.serving import call_scorer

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
        outputs, classes = self.out_of_fold(context, split)
        kind = BoostedLabels if self.combiner == "xgboost" else LogisticProbabilities
        combiner = kind(context.checkpointed("combiner", lambda: kind.fit(outputs, classes)))
        scorers = [context.fit(name, member, split) for name, member in members.items()]
        return StackScorer(scorers, combiner)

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

    def out_of_fold(self, context: Context, split: Split[Corpus]) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities [N, members, C] for rows that a member hadn't learned, and classes [N]."""
        train, outputs = split.train, []
        folds = held_out_folds(train, self.folds, context.rng("folds"))
        if not folds:
            raise DataError(
                f"{train.documents.source} is too small for stack, which needs two different "
                "training texts of one class. Add rows, or use svm."
            )
        for number, fold in enumerate(folds, 1):
            logger.info(f"Training the members on fold {number} of {len(folds)}.")
            # Nets stop early on the validation rows, so the test rows have no say in anything.
            part = Split(train.take(fold.train), split.valid)
            scorers = (
                context.fit(f"fold {number}/{name}", member, part)
                for name, member in self.recipes().items()
            )
            answers = [
                call_scorer(scorer.probabilities, train.texts[fold.test]) for scorer in scorers
            ]
            outputs.append(np.stack(answers, axis=1))
        return np.concatenate(outputs), train.classes[np.concatenate([f.test for f in folds])]


@dataclass
class StackScorer(ClassScorer):
    members: list[ClassScorer]
    combiner: Combiner

    def probabilities(self, texts: tf.Tensor) -> tf.Tensor:
        outputs = tf.stack([member.probabilities(texts) for member in self.members], axis=1)
        return tf.nn.softmax(self.combiner(outputs))
