"""A net that scores each of a list of candidates in the light of the others."""

import keras
import numpy as np
from keras import layers, ops


def reranker(mean: np.ndarray, variance: np.ndarray, units: int) -> keras.Model:
    """From `features` [B, C, F] and `fused_scores` [B, C], which is 0 at padding, to logits [B, C].

    It starts from the fused scores and learns corrections, so a few rows still give an order.
    """
    features = keras.Input((None, len(mean)), name="features")
    fused_scores = keras.Input((None,), name="fused_scores")
    present = ops.expand_dims(ops.sign(fused_scores), 2)

    scaled = layers.Normalization(mean=mean, variance=variance)(features)
    gaps = scaled - ops.max(scaled + (present - 1) * 1e3, axis=1, keepdims=True) * present
    alone = layers.Dense(units, "relu")(ops.concatenate([scaled, gaps], axis=2))

    attention = ops.softmax(layers.Dense(1)(alone) + (present - 1) * 1e3, axis=1)
    context = layers.Dense(units, use_bias=False)(ops.sum(attention * alone, 1, keepdims=True))
    together = ops.relu(layers.Dense(units)(alone) + context)

    correction = layers.Dense(1, kernel_initializer="zeros")(together)
    logits = ops.squeeze(correction, 2) + ops.log(fused_scores + 1e-6) - 1
    return keras.Model(
        {"features": features, "fused_scores": fused_scores}, logits, name="reranker"
    )
