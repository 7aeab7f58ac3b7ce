"""Fitting the members and their blend, to one linear map for each kind of features."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from rec_tag.contracts import Arrays, Context
from rec_tag.models.classification.blend import Blend, choose_blend, out_of_fold_scores
from rec_tag.models.classification.classifier.cascade import fit_cascade
from rec_tag.models.classification.classifier.members import (
    Member,
    members_for,
    names_are_informative,
)
from rec_tag.models.classification.classifier.zero_shot import fit_zero_shot
from rec_tag.models.parts.linear_map import LinearMap, Matrix
from rec_tag.progress import track
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.folds import MAX_TEST_ROWS, Fold, held_out_folds, tested_rows

# The blend has a weight a member and a bias a class, so this many rows settle it.
BLEND_ROWS, BLEND_ROWS_PER_CLASS = 6000, 100
MIN_BLEND_ROWS = 20


@dataclass(frozen=True)
class Ensemble:
    """A blend is held as arrays: `bias`, each member's weight by its name, and any cascade's."""

    context: Context
    train: Corpus
    matrices: Mapping[str, Matrix]
    class_weights: np.ndarray
    name_cosines: Mapping[str, LinearMap]  # For the features of each encoder.
    most_folds: int
    cascade: bool

    @cached_property
    def members(self) -> list[Member]:
        return self._members(self.name_cosines)

    def fit_blend(self) -> Arrays:
        """Weigh the members by their out-of-fold scores."""
        train = self.train
        informative = {
            name: cosines
            for name, cosines in self.name_cosines.items()
            if names_are_informative(cosines, self.matrices[name], train.classes)
        }
        members, cascade = self._members(informative), {}
        folds = self._folds(max(BLEND_ROWS, BLEND_ROWS_PER_CLASS * len(train.names)))
        weights = np.array([member.default_weight for member in members])
        bias = np.zeros(len(train.names))
        if len(tested := tested_rows(folds)) >= MIN_BLEND_ROWS:
            scores = np.stack([self._scores(member, folds) for member in track(members, "Members")])
            names = [member.name for member in members]
            weights, bias = choose_blend(names, scores, train.classes[tested], self.class_weights)
            if self.cascade and self.name_cosines and train.counts.all():
                on_terms = [member.features not in self.name_cosines for member in members]
                blends = Blend(weights * on_terms, bias), Blend(weights, bias)
                cascade = dict(fit_cascade(*(blend.logits(scores) for blend in blends)))
        blend = {member.name: weight for member, weight in zip(members, weights, strict=True)}
        blend |= {"bias": bias, **cascade}
        return {
            name: np.asarray(each) for name, each in {**blend, **self._fit_zero_shot(blend)}.items()
        }

    def fit_members(self, blend: Arrays) -> Arrays:
        """For each kind of features, the weighted sum of its members, as a LinearMap's arrays."""
        train, summed = self.train, dict[str, LinearMap]()
        for member in self.members:
            if (weight := float(blend.get(member.name, 0))) and np.count_nonzero(train.counts) > 1:
                fitted = member.solve(
                    self.matrices[member.features], train.classes, self.class_weights
                )
                earlier = summed.get(member.features)
                summed[member.features] = earlier + fitted * weight if earlier else fitted * weight
        parts = (fitted.to_arrays(name).items() for name, fitted in summed.items())
        return dict(chain.from_iterable(parts))

    def _members(self, name_cosines: Mapping[str, LinearMap]) -> list[Member]:
        members = members_for(len(self.train.names), list(self.name_cosines), name_cosines)
        return [member for member in members if member.features in self.matrices]

    def _folds(self, enough: int) -> list[Fold]:
        return held_out_folds(self.train, self.most_folds, self.context.rng("folds"), enough)

    def _scores(self, member: Member, folds: list[Fold]) -> np.ndarray:
        matrix, classes = self.matrices[member.features], self.train.classes
        return out_of_fold_scores(member.solve, matrix, classes, self.class_weights, folds)

    def _fit_zero_shot(self, blend: Arrays) -> Arrays:
        """By the first encoder."""
        if not self.name_cosines or self.train.counts.all():
            return {}
        name, cosines = next(iter(self.name_cosines.items()))

        def logits(fold: Fold) -> np.ndarray:
            used = (member for member in self.members if blend.get(member.name))
            bias = np.tile(blend["bias"], (len(fold.test), 1))
            return sum((blend[m.name] * self._scores(m, [fold]) for m in used), bias)

        return fit_zero_shot(
            logits,
            lambda rows: cosines.scores(self.matrices[name][rows]),
            self.train.classes,
            self.train.counts,
            self._folds(MAX_TEST_ROWS),
            self.context.rng("masked classes"),
        )
