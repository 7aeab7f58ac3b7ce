"""Linear models on words, letters and meaning, added up with weights from out-of-fold scores."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rec_tag import encoders, text
from rec_tag.contracts import Arrays, Context, Split
from rec_tag.lazy import tf
from rec_tag.models.classification import solvers
from rec_tag.models.classification.classifier.blend import fit_blend
from rec_tag.models.classification.folds import held_out_folds
from rec_tag.models.classification.linear import ABSENT_LOGIT, MAX_WEIGHTS
from rec_tag.options import option
from rec_tag.progress import track
from rec_tag.registry import register
from rec_tag.tasks.classification.recipe import ClassificationRecipe, ClassScorer
from rec_tag.tasks.documents.corpus import Corpus

if TYPE_CHECKING:
    from rec_tag.models.classification.classifier.features import FeatureSet


# Twice MiniLM's cost, and as good on topics, but far better at telling praise from blame.
E5_SMALL = "intfloat/e5-small-v2"

# The blend has a weight a member and a bias a class, so this many rows settle it.
BLEND_ROWS = 6000
BLEND_ROWS_PER_CLASS = 100


@dataclass(frozen=True)
class Member:
    name: str
    features: str
    solve: solvers.Solver


MEMBERS = (
    Member("svm", "words", solvers.svm),
    Member("naive Bayes", "words", solvers.naive_bayes),
    Member("svm on log-count ratios", "presence", solvers.ratio_svm),
    Member("svm on characters", "characters", solvers.svm),
    Member("ridge on embeddings", "embedding", solvers.ridge),
)


@register("classifier", task="classification")
class Classifier(ClassificationRecipe):
    """The best default: linear models on words, letters and an encoder's vectors, blended."""

    encoder: str = option(E5_SMALL, "a BERT's hub name or folder, or none, which is much quicker")
    encoder_tokens: int = option(64, "how many tokens of a text the encoder reads", ge=3)
    folds: int = option(5, "the most folds that decide how much each member counts", ge=2)
    refit: bool = True

    def fit(self, context: Context, split: Split[Corpus]) -> BlendScorer:
        train = split.train
        encoder = encoders.optional_encoder(self.encoder, self.encoder_tokens, train.texts.tolist())
        return self.fit_with(encoder, context, train)

    def refit_from(self, context: Context, split: Split[Corpus], first: BlendScorer) -> BlendScorer:
        return self.fit_with(first.encoder, context, split.train)

    def fit_with(self, encoder: Any, context: Context, train: Corpus) -> BlendScorer:
        from rec_tag.models.classification.classifier.features import fit_features

        features = fit_features(context, train.texts, encoder, MAX_WEIGHTS // len(train.names))
        members = [member for member in MEMBERS if member.features in features]
        blend = context.frozen_on_refit(
            "blend", lambda: self.blend(context, train, members, features)
        )
        weights = context.checkpointed("weights", lambda: _summed(train, members, features, blend))
        return BlendScorer(encoder, {name: view.read for name, view in features.items()}, weights)

    def blend(
        self,
        context: Context,
        train: Corpus,
        members: list[Member],
        features: dict[str, FeatureSet],
    ) -> Arrays:
        enough = max(BLEND_ROWS, BLEND_ROWS_PER_CLASS * len(train.names))
        folds = held_out_folds(train, self.folds, context.rng("folds"), enough)
        folds = [fold for fold in folds if len(np.unique(train.classes[fold.train])) > 1]
        if not folds:  # Too few rows to judge by.
            return {"weights": np.ones(len(members)), "bias": np.zeros(len(train.names))}

        def held_scores(member: Member, learned: np.ndarray, held: np.ndarray) -> np.ndarray:
            matrix, classes = features[member.features].matrix, train.classes[learned]
            weights, bias = member.solve(matrix[learned], classes)
            known = matrix[held] @ weights.T + bias
            scores = np.tile(known.min(1, keepdims=True), len(train.names))
            scores[:, np.unique(classes)] = known
            return scores

        scores = [
            [held_scores(member, *fold) for member in members] for fold in track(folds, "Folds")
        ]
        classes = train.classes[np.concatenate([fold.test for fold in folds])]
        return fit_blend([member.name for member in members], np.hstack(scores), classes)


def _summed(
    train: Corpus, members: list[Member], features: dict[str, FeatureSet], blend: Arrays
) -> Arrays:
    """`bias`, and for each view one matrix [features, classes] that stands for all its members."""
    size, present = len(train.names), np.flatnonzero(train.counts)
    bias = np.pad(blend["bias"], (0, size - len(blend["bias"])))
    summed = {"bias": np.where(train.counts > 0, bias, ABSENT_LOGIT).astype(np.float32)}
    for member, share in zip(members, blend["weights"], strict=True):
        matrix = features[member.features].matrix
        if share and len(present) > 1:
            weights, bias = member.solve(matrix, train.classes)
            total = summed.setdefault(
                member.features, np.zeros((matrix.shape[1], size), np.float32)
            )
            total[:, present] += share * weights.T
            summed["bias"][present] += share * bias
    return summed


class BlendScorer(ClassScorer):
    def __init__(self, encoder: Any, readers: dict[str, Callable], weights: Arrays) -> None:
        self.encoder = encoder
        self.readers = {name: read for name, read in readers.items() if name in weights}
        self.weights = {name: tf.Variable(each, trainable=False) for name, each in weights.items()}

    def probabilities(self, texts: tf.Tensor) -> tf.Tensor:
        words, logits = text.Words(texts), tf.zeros_like(texts, tf.float32)[:, None]
        for name, read in self.readers.items():
            features = read(words)
            sparse = isinstance(features, tf.SparseTensor)
            times = tf.sparse.sparse_dense_matmul if sparse else tf.matmul
            logits += times(features, self.weights[name])
        return tf.nn.softmax(logits + self.weights["bias"])
