"""The trained `classifier`, in the graph."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import tensorflow as tf

from rec_tag.contracts import Context
from rec_tag.models.classification.classifier.boilerplate import BoilerplateFilter
from rec_tag.models.classification.classifier.zero_shot import ZeroShotLayer
from rec_tag.models.parts.features.layer import FittedFeatures
from rec_tag.models.parts.kernel import KernelLayer
from rec_tag.models.parts.linear_map import ABSENT_LOGIT, LinearLayer
from rec_tag.models.parts.passages import PassageFilter
from rec_tag.models.parts.pooling import WindowPooling
from rec_tag.ops.frozen import FrozenArray
from rec_tag.tasks.classification.recipe import ClassScorer
from rec_tag.tasks.documents.serving import call_scorer
from rec_tag.text.words import Words


@dataclass
class BlendScorer(ClassScorer):
    boilerplate: BoilerplateFilter
    terms: list[tuple[Callable[[Words], tf.SparseTensor], LinearLayer]]
    embeddings: list[tuple[WindowPooling, KernelLayer]]
    zero_shot: ZeroShotLayer | None  # Scores the classes that have no training row.
    bias: FrozenArray
    has_rows: FrozenArray  # [C]: 1 for a class with training rows, else 0.
    cascade: dict[str, float]  # See `fit_cascade`.
    needs_shared_terms: bool
    passages: PassageFilter | None = None
    features: FittedFeatures | None = None  # For `with_features`, which puts them on top.

    def probabilities(self, texts: tf.Tensor) -> tf.Tensor:
        texts = self.boilerplate(texts)
        texts = self.passages(texts) if self.passages else texts
        logits = self._term_logits(texts)
        texts = tf.where(self._is_settled(logits), "", texts)  # Equal texts are encoded once.
        return self._blend(logits, cache(lambda pooling: pooling(texts)))

    def score_all(self, context: Context, texts: np.ndarray) -> np.ndarray:
        texts = self.boilerplate.filter_all(texts)
        texts = self.passages.filter_all(texts) if self.passages else texts
        vectors = cache(lambda pooling: pooling.encode_all(context, texts))
        return self._blend(call_scorer(self._term_logits, texts), vectors).numpy()

    def _is_settled(self, term_logits: tf.Tensor) -> tf.Tensor:
        """[B]: whether the terms answer alone."""
        if not self.cascade:
            return tf.zeros(tf.shape(term_logits)[:1], tf.bool)
        first, second = tf.unstack(tf.math.top_k(term_logits, 2).values, 2, axis=1)
        return first - second > self.cascade["margin"]

    def _term_logits(self, texts: tf.Tensor) -> tf.Tensor:
        words, logits = Words(texts), tf.zeros_like(texts, tf.float32)[:, None] + self.bias.all
        return sum((linear(featurizer(words)) for featurizer, linear in self.terms), logits)

    def _blend(
        self, by_terms: tf.Tensor, vectors: Callable[[WindowPooling], tf.Tensor]
    ) -> tf.Tensor:
        logits = sum((layer(vectors(pooling)) for pooling, layer in self.embeddings), by_terms)
        by_name = (
            self.zero_shot(vectors(self.zero_shot.pooling)) if self.zero_shot else ABSENT_LOGIT
        )
        alone = by_terms * self.cascade.get("scale", 1)
        logits = tf.where(self._is_settled(by_terms)[:, None], alone, logits)
        has_rows = self.has_rows.all
        mean = tf.reduce_sum(logits * has_rows, 1, keepdims=True) / tf.reduce_sum(has_rows)
        return tf.nn.softmax(tf.where(has_rows > 0, logits - mean, by_name))
