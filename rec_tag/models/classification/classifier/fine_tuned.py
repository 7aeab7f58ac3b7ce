"""How a fine-tuned net's logits are mixed into those of `classifier`'s blend."""

from dataclasses import replace

import numpy as np
import tensorflow as tf

from rec_tag.contracts import Context, Split
from rec_tag.metrics.calibration import MIN_PROBABILITY
from rec_tag.models.classification.classifier.scorer import BlendScorer
from rec_tag.models.classification.transformer import Transformer
from rec_tag.models.parts.fine_tuned_mix import FineTunedMix
from rec_tag.models.parts.linear_map import ABSENT_LOGIT
from rec_tag.tasks.classification.recipe import ClassScorer
from rec_tag.tasks.documents.corpus import Corpus

_SHARPNESSES = (0.7, 1.0, 1.4, 2.0)  # The task tunes a temperature later, so any may be had.


class MixedScorer(FineTunedMix[BlendScorer], ClassScorer):
    recipe: Transformer

    def probabilities(self, texts: tf.Tensor) -> tf.Tensor:
        return self.mixed(self.base.probabilities(texts), self.tuned.logits(texts))

    def score_all(self, context: Context, texts: np.ndarray) -> np.ndarray:
        return self.mixed(self.base.score_all(context, texts), self.tuned.all_logits(texts)).numpy()

    def mixed(self, blended: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        """The net knows no class without rows, so those keep the blend's probabilities."""
        known = self.base.has_rows.all
        logits = self.share * logits + (1 - self.share) * tf.math.log(blended + MIN_PROBABILITY)
        shares = tf.nn.softmax(logits + ABSENT_LOGIT * (1 - known))
        return shares * tf.reduce_sum(blended * known, 1, keepdims=True) + blended * (1 - known)

    def losses(self, context: Context, split: Split[Corpus], shares: list[float]) -> np.ndarray:
        valid = split.valid.take(np.flatnonzero(split.valid.classes >= 0))
        outputs = self.base.score_all(context, valid.texts), self.tuned.all_logits(valid.texts)
        weights = self.recipe.class_weights(split.train)[valid.classes]

        def of_share(share: float) -> np.ndarray:
            found = replace(self, share=share).mixed(*outputs).numpy()
            powers = np.stack([found**power for power in _SHARPNESSES])
            errors = powers / powers.sum(2, keepdims=True)
            errors[:, np.arange(len(valid)), valid.classes] -= 1
            return min((errors**2).sum(2) * weights, key=np.sum)

        return np.stack([of_share(share) for share in shares])
