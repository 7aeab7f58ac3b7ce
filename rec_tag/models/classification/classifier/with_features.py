"""`classifier` with --features: the columns' layer on top of the text's probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from scipy import special

from rec_tag.contracts import Arrays, Context
from rec_tag.metrics.calibration import MIN_PROBABILITY
from rec_tag.models.classification.classifier.ensemble import Ensemble
from rec_tag.models.classification.classifier.fine_tuned import MixedScorer
from rec_tag.models.classification.classifier.scorer import BlendScorer
from rec_tag.models.parts.features.layer import (
    FeatureLayer,
    FittedFeatures,
    fit_layer,
    scored_labels,
    wanted_rows,
)
from rec_tag.tasks.classification.recipe import ClassScorer
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.folds import tested_rows
from rec_tag.tasks.documents.serving import FeatureFindings, TextBatch

_LOWEST_LOGIT = -20.0


@dataclass
class FeatureScorer(ClassScorer):
    base: ClassScorer
    layer: FeatureLayer | None
    feature_findings: FeatureFindings | None

    reads_columns = True

    def __post_init__(self) -> None:
        self.needs_shared_terms = self.base.needs_shared_terms

    def score_batch(self, batch: TextBatch) -> tf.Tensor:
        return self._with_columns(self.base.probabilities(batch.texts), batch.columns)

    def score_rows(self, context: Context, data: Corpus) -> np.ndarray:
        by_text = tf.constant(self.base.score_all(context, data.texts))
        return self._with_columns(by_text, data.documents.features).numpy()

    def _with_columns(self, by_text: tf.Tensor, columns: Mapping[str, tf.Tensor]) -> tf.Tensor:
        """The layer's classes share out anew the probability that they have together."""
        if self.layer is None:
            return by_text
        own = tf.gather(by_text, self.layer.labels, axis=1)
        shares = tf.nn.softmax(self.layer(_logits(own), columns))
        changed = tf.transpose(shares * tf.reduce_sum(own, 1, keepdims=True))
        places = self.layer.labels[:, None]
        return tf.transpose(tf.tensor_scatter_nd_update(tf.transpose(by_text), places, changed))


def with_features(scorer: BlendScorer | MixedScorer) -> ClassScorer:
    """With the layer that was fitted beside the blend, if there are features."""
    blend = scorer if isinstance(scorer, BlendScorer) else scorer.base
    return FeatureScorer(scorer, *blend.features) if blend.features else scorer


def fit_features(context: Context, ensemble: Ensemble, blend: Arrays) -> FittedFeatures:
    """From the blend's out-of-fold probabilities."""
    train, labels = ensemble.train, scored_labels(ensemble.train)
    folds = ensemble.folds(wanted_rows(train))
    parts = [special.softmax(ensemble.logits(blend, fold), axis=1)[:, labels] for fold in folds]
    by_text, rows = np.vstack([np.empty((0, len(labels))), *parts]), tested_rows(folds)
    kept = np.flatnonzero(np.isin(train.classes[rows], labels))[: wanted_rows(train)]
    logits = _logits(tf.constant(by_text[kept], tf.float32)).numpy()
    return fit_layer(context, train.take(rows[kept]), labels, logits, ensemble.class_weights)


def _logits(probabilities: tf.Tensor) -> tf.Tensor:
    logits = tf.math.log(probabilities + MIN_PROBABILITY)
    return tf.maximum(logits - tf.reduce_max(logits, 1, keepdims=True), _LOWEST_LOGIT)
