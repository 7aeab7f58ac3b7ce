"""Fitting the members and their blend, to one linear map for each kind of features."""

import operator
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from rec_tag.contracts import Arrays, Context
from rec_tag.models.classification.blend import Blend, fit_blend, needed_members, out_of_fold_scores
from rec_tag.models.classification.classifier.cascade import MIN_ROWS, fit_cascade
from rec_tag.models.classification.classifier.features import TermFeatures
from rec_tag.models.classification.classifier.member import Features, Member
from rec_tag.models.parts.linear_map import LinearMap
from rec_tag.progress import logger, track
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.folds import Fold, held_out_folds, tested_rows

# The blend has a weight a member and a bias a class, so this many rows settle it.
BLEND_ROWS, BLEND_ROWS_PER_CLASS = 6000, 100
MIN_BLEND_ROWS = 20


@dataclass(frozen=True)
class Ensemble:
    """A blend is held as arrays: `bias`, each member's weight by its name, and any cascade's."""

    context: Context
    train: Corpus
    members: list[Member]
    class_weights: np.ndarray
    most_folds: int

    def tune_blend(self, cascade: bool) -> Arrays:
        """Weigh the members by their out-of-fold scores. With `cascade`, see `fit_cascade`."""
        train, members = self.train, self.members
        folds = self.folds(max(BLEND_ROWS, BLEND_ROWS_PER_CLASS * len(train.names)))
        weights = np.array([member.default_weight for member in members])
        bias, found = np.zeros(len(train.names)), {}
        if len(tested := tested_rows(folds)) >= MIN_BLEND_ROWS:
            scores = np.stack([self._scores(member, folds) for member in track(members, "Members")])
            weights, bias = self._weigh(scores, train.classes[tested])
            on_terms = [isinstance(member.features, TermFeatures) for member in members]
            if cascade and not all(on_terms) and train.counts.all():
                blends = Blend(weights * on_terms, bias), Blend(weights, bias)
                found = dict(fit_cascade(*(blend.logits(scores) for blend in blends)))
        found |= dict(zip((member.name for member in members), weights, strict=True), bias=bias)
        return {name: np.asarray(each) for name, each in found.items()}

    def fit_maps(self, blend: Arrays) -> dict[Features, LinearMap]:
        """For each kind of features that the blend uses, the weighted sum of its members."""
        used = self._used(blend) if np.count_nonzero(self.train.counts) > 1 else []
        maps = {}
        for features in dict.fromkeys(member.features for member in used):
            own = [member for member in used if member.features is features]
            step = partial(self._summed, own, blend)
            arrays = self.context.checkpointed(f"weights of {own[0].name}", step)
            maps[features] = LinearMap.from_arrays(arrays, "sum")
        return maps

    def logits(self, blend: Arrays, fold: Fold) -> np.ndarray:
        """[test rows, C] of the blend, if its members learn from the fold's training rows."""
        bias = np.tile(blend["bias"], (len(fold.test), 1))
        return sum((blend[m.name] * self._scores(m, [fold]) for m in self._used(blend)), bias)

    def folds(self, enough: int) -> list[Fold]:
        return held_out_folds(self.train, self.most_folds, self.context.rng("folds"), enough)

    def _weigh(self, scores: np.ndarray, classes: np.ndarray) -> Blend:
        """From out-of-fold `scores` [members, N, C]."""
        kept = np.ones(len(scores), bool)
        features = [member.features for member in self.members]
        terms = [each for each in dict.fromkeys(features) if isinstance(each, TermFeatures)]
        # A table of terms shows much of a small corpus, so beside an encoder it has to earn its
        # place. On a larger one it shows less, and the cascade needs it.
        if len(classes) < MIN_ROWS and len(terms) < len(set(features)):
            masks = [np.array([each is kind for each in features]) for kind in reversed(terms)]
            kept = needed_members(masks, scores, classes, self.class_weights)
        weights = np.zeros(len(scores))
        weights[kept], bias = fit_blend(scores[kept], classes, self.class_weights)

        answers = [*scores.argmax(2), Blend(weights, bias).logits(scores).argmax(1)]
        *own, blended = np.average(answers == classes, 1, self.class_weights[classes])
        each = ", ".join(f"{m.name} {one:.3f}" for m, one in zip(self.members, own, strict=True))
        logger.info(f"Out-of-fold accuracy: {each}; blended {blended:.3f}.")
        return Blend(weights, bias)

    def _used(self, blend: Arrays) -> list[Member]:
        return [member for member in self.members if blend.get(member.name)]

    def _summed(self, members: list[Member], blend: Arrays) -> Arrays:
        fitted = (
            member.solve(member.features.matrix, self.train.classes, self.class_weights)
            * float(blend[member.name])
            for member in members
        )
        return reduce(operator.add, fitted).to_arrays("sum")

    def _scores(self, member: Member, folds: list[Fold]) -> np.ndarray:
        matrix, classes = member.features.matrix, self.train.classes
        return out_of_fold_scores(member.solve, matrix, classes, self.class_weights, folds)
