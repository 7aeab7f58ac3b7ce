"""Mixing a fine-tuned encoder into `classifier`, if validation shows a gain."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import tensorflow as tf

from rec_tag.contracts import Context, Split
from rec_tag.metrics.calibration import MIN_PROBABILITY
from rec_tag.models.classification.classifier.scorer import BlendScorer
from rec_tag.models.classification.transformer import Transformer, TransformerScorer
from rec_tag.models.documents.presets import choose_share, needs_tuning_again
from rec_tag.tasks.classification.recipe import ClassScorer
from rec_tag.tasks.documents.corpus import Corpus

if TYPE_CHECKING:
    from rec_tag.models.classification.classifier.model import Classifier

_SHARPNESSES = (0.7, 1.0, 1.4, 2.0)  # The task tunes a temperature later, so any may be had.


@dataclass
class MixedScorer(ClassScorer):
    blend: BlendScorer
    recipe: Transformer
    tuned: TransformerScorer
    share: float = 0.0

    def probabilities(self, texts: tf.Tensor) -> tf.Tensor:
        return self.mixed(self.blend.probabilities(texts), self.tuned.logits(texts))

    def score_all(self, context: Context, texts: np.ndarray) -> np.ndarray:
        return self.mixed(
            self.blend.score_all(context, texts), self.tuned.all_logits(texts)
        ).numpy()

    def mixed(self, blended: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        """The net knows no class without rows, so those keep the blend's probabilities."""
        known = self.blend.has_rows.all
        logits = self.share * logits + (1 - self.share) * tf.math.log(blended + MIN_PROBABILITY)
        shares = tf.nn.softmax(logits - 1e4 * (1 - known))
        return shares * tf.reduce_sum(blended * known, 1, keepdims=True) + blended * (1 - known)


def with_fine_tuning(
    options: Classifier, context: Context, split: Split[Corpus], blend: BlendScorer
) -> ClassScorer:
    encoders = [embedding.encoder.encoder for embedding in blend.embeddings]
    if (chosen := options.tuning_options(encoders, split)) is None:
        return blend
    recipe = Transformer(**chosen, patience=0, class_weight=options.class_weight)
    mixed = MixedScorer(blend, recipe, context.fit("tuned", recipe, split))

    def brier_score() -> Callable[[float], float]:
        valid = split.valid.take(np.flatnonzero(split.valid.classes >= 0))
        outputs = blend.score_all(context, valid.texts), mixed.tuned.all_logits(valid.texts)
        weights = options.class_weights(split.train)[valid.classes]

        def of_share(share: float) -> float:
            found = replace(mixed, share=share).mixed(*outputs).numpy()
            powers = np.stack([found**power for power in _SHARPNESSES])
            errors = powers / powers.sum(2, keepdims=True)
            errors[:, np.arange(len(valid)), valid.classes] -= 1
            return float(((errors**2).sum(2) @ weights).min())

        return of_share

    share = choose_share(context, brier_score)
    return replace(mixed, share=share) if share else blend


def refitted(
    first: ClassScorer, context: Context, split: Split[Corpus], blend: BlendScorer
) -> ClassScorer:
    if not isinstance(first, MixedScorer):
        return blend
    if needs_tuning_again(first.blend.has_rows.all.numpy(), split.train):
        first = replace(first, tuned=context.fit("tuned", first.recipe, split))
    return replace(first, blend=blend)
