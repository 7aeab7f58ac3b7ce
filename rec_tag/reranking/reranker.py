"""The reranker: a net that scores each candidate in the light of the others, and its linear form.

Both map `reranker_inputs` to logits [B, C]. No row of a batch affects another.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rec_tag.contracts import Arrays
from rec_tag.lazy import keras
from rec_tag.ops.logistic import fit_logits, logistic_loss
from rec_tag.reranking.dataset import FeatureStatistics, RerankerDataset

PENALTY, STRONG_PENALTY = 100.0, 1.0  # On the weight of a standardised feature in the linear form.


def reranker(statistics: FeatureStatistics, units: int, in_context: bool = True) -> keras.Model:
    """It starts from the priors and learns corrections, so a few rows still give an order.

    Unless it is `in_context`, it scores each candidate alone, and can learn from a sample of them.
    """
    layers, ops = keras.layers, keras.ops
    inputs, scaled = _standardised_inputs(statistics)
    present = ops.expand_dims(inputs["present"], 2)

    if in_context:
        gaps = scaled - ops.max(scaled + (present - 1) * 1e3, axis=1, keepdims=True) * present
        scaled = ops.concatenate([scaled, gaps], axis=2)
    alone, context = layers.Dense(units, "relu")(scaled), 0.0
    if in_context:
        attention = ops.softmax(layers.Dense(1)(alone) + (present - 1) * 1e3, axis=1)
        context = layers.Dense(units, use_bias=False)(ops.sum(attention * alone, 1, keepdims=True))
    together = ops.relu(layers.Dense(units)(alone) + context)

    correction = layers.Dense(1, kernel_initializer="zeros")(together)
    return keras.Model(inputs, ops.squeeze(correction, 2) + inputs["priors"], name="reranker")


def linear_reranker(statistics: FeatureStatistics, fitted: Arrays) -> keras.Model:
    """For what `fit_linear` gave."""
    inputs, scaled = _standardised_inputs(statistics)
    logits = (linear := keras.layers.Dense(1))(scaled)[..., 0]
    linear.set_weights([fitted["weights"][:-1, None], fitted["weights"][-1:]])
    logits += float(fitted["prior_weight"]) * inputs["priors"]
    return keras.Model(inputs, logits, name="reranker")


def fit_linear(train_set: RerankerDataset, strong: Sequence[int] | None = None) -> Arrays:
    """Logistic regression, for too few rows to train a net on.

    It corrects the priors, or else the `strong` features, which are then penalised far less.
    """
    inputs, targets = train_set.take(np.arange(len(train_set)))
    present = inputs["present"].numpy() > 0
    mean, variance, *_ = train_set.statistics()
    features = (inputs["features"].numpy()[present] - mean) / np.sqrt(variance)
    penalty = np.where(np.isin(np.arange(len(mean)), strong or []), STRONG_PENALTY, PENALTY)
    prior_weight = float(strong is None)
    weights = fit_logits(
        np.column_stack([features, np.ones(len(features))]),
        logistic_loss(targets.numpy()[present] >= 0.5),
        penalty=np.append(penalty, 0),
        offsets=prior_weight * inputs["priors"].numpy()[present],
    )
    return {"weights": weights, "prior_weight": np.array(prior_weight)}


def _standardised_inputs(
    statistics: FeatureStatistics,
) -> tuple[dict[str, keras.KerasTensor], keras.KerasTensor]:
    mean, variance, lowest, highest = statistics
    inputs = {name: keras.Input((None,), name=name) for name in ("priors", "present")}
    inputs["features"] = keras.Input((None, len(mean)), name="features")
    # A reranker knows nothing of values beyond those that it was trained on.
    clipped = keras.ops.minimum(keras.ops.maximum(inputs["features"], lowest), highest)
    return inputs, keras.layers.Normalization(mean=mean, variance=variance)(clipped)
