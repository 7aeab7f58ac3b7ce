"""The reranker: a net that scores each candidate in the light of the others."""

import warnings

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from rec_tag.contracts import Arrays
from rec_tag.models.tagging.tagger.dataset import FeatureStatistics, RerankerDataset


def reranker(statistics: FeatureStatistics, units: int) -> keras.Model:
    """From `features` [B, C, F] and `fused_scores` [B, C], which is 0 at padding, to logits [B, C].

    It starts from the fused scores and learns corrections, so a few rows still give an order.
    """
    inputs, scaled = _scaled_inputs(statistics)
    fused_scores = inputs["fused_scores"]
    present = ops.expand_dims(ops.sign(fused_scores), 2)

    gaps = scaled - ops.max(scaled + (present - 1) * 1e3, axis=1, keepdims=True) * present
    alone = layers.Dense(units, "relu")(ops.concatenate([scaled, gaps], axis=2))

    attention = ops.softmax(layers.Dense(1)(alone) + (present - 1) * 1e3, axis=1)
    context = layers.Dense(units, use_bias=False)(ops.sum(attention * alone, 1, keepdims=True))
    together = ops.relu(layers.Dense(units)(alone) + context)

    correction = layers.Dense(1, kernel_initializer="zeros")(together)
    logits = ops.squeeze(correction, 2) + ops.log(fused_scores + 1e-6) - 1
    return keras.Model(inputs, logits, name="reranker")


def linear_reranker(statistics: FeatureStatistics, fitted: Arrays) -> keras.Model:
    """The same inputs and outputs, for what `fit_logistic` gave."""
    inputs, scaled = _scaled_inputs(statistics)
    logits = (linear := layers.Dense(1))(scaled)
    linear.set_weights([fitted["weights"], fitted["bias"]])
    return keras.Model(inputs, ops.squeeze(logits, 2), name="reranker")


def fit_logistic(train_set: RerankerDataset, strong: list[int]) -> Arrays:
    """Logistic regression, for too few rows to train a net on.

    The `strong` features are penalised far less, so the others only correct them.
    """
    inputs, targets = train_set.take(np.arange(len(train_set)))
    present = inputs["fused_scores"].numpy() > 0
    mean, variance, *_ = train_set.statistics()
    scales = np.where(np.isin(np.arange(len(mean)), strong), 10, 1)
    features = (inputs["features"].numpy()[present] - mean) / np.sqrt(variance) * scales
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(C=0.01, max_iter=300).fit(features, targets[present] >= 0.5)
    return {"weights": (model.coef_ * scales).T, "bias": model.intercept_}


def log_loss(net: keras.Model, batch: tuple[dict[str, tf.Tensor], tf.Tensor]) -> tf.Tensor:
    """Every candidate counts, and none is weighed, so the scores come out as probabilities."""
    inputs, targets = batch
    losses = tf.nn.sigmoid_cross_entropy_with_logits(targets, net(inputs))
    return tf.reduce_sum(losses * tf.sign(inputs["fused_scores"]), axis=1)


def _scaled_inputs(
    statistics: FeatureStatistics,
) -> tuple[dict[str, keras.KerasTensor], keras.KerasTensor]:
    mean, variance, lowest, highest = statistics
    features = keras.Input((None, len(mean)), name="features")
    inputs = {"features": features, "fused_scores": keras.Input((None,), name="fused_scores")}
    # A reranker knows nothing of values beyond those that it was trained on.
    clipped = ops.minimum(ops.maximum(features, lowest), highest)
    return inputs, layers.Normalization(mean=mean, variance=variance)(clipped)
