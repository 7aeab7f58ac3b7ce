"""Scoring the listed classes that have no training row, by their names alone.

Such a class's logit is a slope times the cosine between text and name, plus an intercept. To learn
those two, the blend is trained with some classes' rows taken out, and tested on all the classes.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import tensorflow as tf

from rec_tag.contracts import Arrays, Context
from rec_tag.models.classification.classifier.embedding import EmbeddingFeatures
from rec_tag.models.classification.classifier.ensemble import Ensemble
from rec_tag.models.parts.pooling import WindowPooling
from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.logistic import fit_logits, softmax_loss
from rec_tag.ops.vectors import centre_and_normalise
from rec_tag.progress import logger
from rec_tag.tasks.documents.folds import MAX_TEST_ROWS, Fold

# A class with no row is taken to be of average size, but all together no more than this.
MAX_UNSEEN_SHARE = 0.2
DEFAULT_SLOPE, DEFAULT_INTERCEPT = 25.0, -4.0  # Beside other logits whose mean is 0.
_PRIOR_DEVIATIONS = np.array([10.0, 4.0])


@dataclass(frozen=True)
class ZeroShotLayer:
    """The vectors of `pooling` to logits [B, C], beside the other classes' whose mean is 0."""

    pooling: WindowPooling
    mean: FrozenArray  # [D]
    weights: FrozenArray  # [D, C]
    intercept: float

    def __call__(self, vectors: tf.Tensor) -> tf.Tensor:
        return centre_and_normalise(vectors, self.mean.all) @ self.weights.all + self.intercept


def fit_zero_shot(
    context: Context, ensemble: Ensemble, blend: Arrays, embeddings: list[EmbeddingFeatures]
) -> ZeroShotLayer | None:
    """By the first encoder. None if every class has rows, or if there is no encoder."""
    if ensemble.train.counts.all():
        return None
    if not embeddings:
        logger.warning("Without an encoder, a class that has no training row is never predicted.")
        return None
    first = embeddings[0]
    step = partial(_try_masked_classes, ensemble, blend, first, context.rng("masked classes"))
    line = context.frozen_on_refit("zero-shot line", step)
    weights = FrozenArray(line["slope"] * first.class_vectors)
    return ZeroShotLayer(first.pooling, first.kernel.mean, weights, float(line["intercept"]))


def _try_masked_classes(
    ensemble: Ensemble, blend: Arrays, features: EmbeddingFeatures, rng: np.random.Generator
) -> Arrays:
    """`slope` and `intercept`, from folds that each mask other classes."""
    classes, counts, cosines = ensemble.train.classes, ensemble.train.counts, features.name_cosines
    seen, unseen = rng.permutation(np.flatnonzero(counts)), np.count_nonzero(counts == 0)
    size = max(round(len(seen) * min(unseen / len(counts), MAX_UNSEEN_SHARE)), 1)
    trials = []
    for number, (train, test) in enumerate(ensemble.folds(MAX_TEST_ROWS)):
        masked = np.roll(seen, -number * size)[:size]
        train = train[~np.isin(classes[train], masked)]
        if len(learned := np.unique(classes[train])) > 1:
            logits = ensemble.logits(blend, Fold(train, test))[:, learned]
            truth = classes[test, None] == np.append(learned, masked)
            by_name = cosines.scores(features.matrix[test])[:, masked]
            trials.append((logits - logits.mean(1, keepdims=True), by_name, truth))

    slope, intercept = _fit_line(trials) if trials else (DEFAULT_SLOPE, DEFAULT_INTERCEPT)
    # However many classes have no row, together they get the share that the masked ones had.
    intercept -= np.log(max(unseen / size, 1))
    return {"slope": np.array(slope), "intercept": np.array(intercept)}


def _fit_line(trials: list[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> np.ndarray:
    """From each fold's logits of the learned classes, cosines of the masked ones, and truth."""
    features, offsets, targets, lengths = [], [], [], []
    for logits, cosines, truth in trials:
        line = np.dstack([cosines, np.ones_like(cosines)])
        features.append(np.pad(line, [(0, 0), (logits.shape[1], 0), (0, 0)]).reshape(-1, 2))
        offsets.append(np.hstack([logits, np.zeros_like(cosines)]).ravel())
        targets.append(truth.ravel().astype(float))
        lengths.append(np.full(len(truth), truth.shape[1]))
    return fit_logits(
        np.vstack(features, dtype=float),
        softmax_loss(np.hstack(targets), np.hstack(lengths)),
        offsets=np.hstack(offsets),
        prior=np.array([DEFAULT_SLOPE, DEFAULT_INTERCEPT]),
        penalty=_PRIOR_DEVIATIONS**-2,
        bounds=[(0, None), (None, None)],
    )
