"""The reranker: a net that scores each candidate in the light of the others, and its linear form.

Both map `reranker_inputs` to logits [B, C]. No row of a batch affects another.
"""

import warnings

import keras
import numpy as np
from keras import layers, ops
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from rec_tag.contracts import Arrays
from rec_tag.reranking.dataset import FeatureStatistics, RerankerDataset


def reranker(statistics: FeatureStatistics, units: int) -> keras.Model:
    """It starts from the priors and learns corrections, so a few rows still give an order."""
    inputs, scaled = _standardised_inputs(statistics)
    present = ops.expand_dims(inputs["present"], 2)

    gaps = scaled - ops.max(scaled + (present - 1) * 1e3, axis=1, keepdims=True) * present
    alone = layers.Dense(units, "relu")(ops.concatenate([scaled, gaps], axis=2))

    attention = ops.softmax(layers.Dense(1)(alone) + (present - 1) * 1e3, axis=1)
    context = layers.Dense(units, use_bias=False)(ops.sum(attention * alone, 1, keepdims=True))
    together = ops.relu(layers.Dense(units)(alone) + context)

    correction = layers.Dense(1, kernel_initializer="zeros")(together)
    return keras.Model(inputs, ops.squeeze(correction, 2) + inputs["priors"], name="reranker")


def linear_reranker(statistics: FeatureStatistics, fitted: Arrays) -> keras.Model:
    """For what `fit_linear` gave."""
    inputs, scaled = _standardised_inputs(statistics)
    logits = (linear := layers.Dense(1))(scaled)
    linear.set_weights([fitted["weights"], fitted["bias"]])
    return keras.Model(inputs, ops.squeeze(logits, 2), name="reranker")


def fit_linear(train_set: RerankerDataset, strong: list[int]) -> Arrays:
    """Logistic regression, for too few rows to train a net on.

    The `strong` features are penalised far less, so the others only correct them.
    """
    inputs, targets = train_set.take(np.arange(len(train_set)))
    present = inputs["present"].numpy() > 0
    mean, variance, *_ = train_set.statistics()
    scales = np.where(np.isin(np.arange(len(mean)), strong), 10, 1)
    features = (inputs["features"].numpy()[present] - mean) / np.sqrt(variance) * scales
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(C=0.01, max_iter=300).fit(features, targets[present] >= 0.5)
    return {"weights": (model.coef_ * scales).T, "bias": model.intercept_}


def _standardised_inputs(
    statistics: FeatureStatistics,
) -> tuple[dict[str, keras.KerasTensor], keras.KerasTensor]:
    mean, variance, lowest, highest = statistics
    inputs = {name: keras.Input((None,), name=name) for name in ("priors", "present")}
    inputs["features"] = keras.Input((None, len(mean)), name="features")
    # A reranker knows nothing of values beyond those that it was trained on.
    clipped = ops.minimum(ops.maximum(inputs["features"], lowest), highest)
    return inputs, layers.Normalization(mean=mean, variance=variance)(clipped)
