"""A stack's second learners. A library fits each to arrays, from which the graph runs it.

Both take the members' probabilities, [N, members, C], and give logits [N, C].
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from rec_tag.contracts import Arrays
from rec_tag.lazy import sklearn, tf
from rec_tag.metrics.calibration import MIN_PROBABILITY, best_temperature
from rec_tag.models.parts.linear_map import ABSENT_LOGIT

type Combiner = Callable[[tf.Tensor], tf.Tensor]


class LogisticProbabilities:
    """Members are calibrated first, or naive Bayes's certainty would drown an SVM's margins."""

    def __init__(self, fitted: Arrays) -> None:
        self.temperatures, self.weights, self.bias = (
            tf.Variable(fitted[name].astype(np.float32), trainable=False, name=name)
            for name in ("temperatures", "weights", "bias")
        )

    def __call__(self, outputs: tf.Tensor) -> tf.Tensor:
        return _calibrated(outputs, self.temperatures) @ self.weights + self.bias

    @staticmethod
    def fit(outputs: np.ndarray, classes: np.ndarray) -> Arrays:
        temperatures = np.array([best_temperature(p, classes) for p in outputs.swapaxes(0, 1)])
        features = _calibrated(outputs, temperatures.astype(np.float32)).numpy()
        weights = np.zeros((features.shape[1], outputs.shape[2]))
        bias, present = np.full(outputs.shape[2], ABSENT_LOGIT), np.unique(classes)
        bias[present] = 0
        if len(present) > 1:
            model = sklearn.linear_model.LogisticRegression(max_iter=1000).fit(features, classes)
            scored = present[-len(model.coef_) :]  # Of two classes, only the second has a logit.
            weights.T[scored], bias[scored] = model.coef_, model.intercept_
        return {"temperatures": temperatures, "weights": weights, "bias": bias}


def mean_probabilities(outputs: tf.Tensor) -> tf.Tensor:
    """The combiner for data on which no row can be tested."""
    return tf.math.log(tf.maximum(tf.reduce_mean(outputs, axis=1), MIN_PROBABILITY))


class BoostedLabels:
    """Trees see only which class each member chose."""

    ROUNDS, DEPTH = 50, 4

    def __init__(self, fitted: Arrays) -> None:
        from rec_tag.models.classification.stack.trees import Trees

        self.trees = Trees(fitted, self.DEPTH)

    def __call__(self, outputs: tf.Tensor) -> tf.Tensor:
        return self.trees(_votes(outputs))

    @classmethod
    def fit(cls, outputs: np.ndarray, classes: np.ndarray) -> Arrays:
        import xgboost

        from rec_tag.models.classification.stack.trees import tree_arrays

        settings = {
            "objective": "multi:softprob",
            "num_class": outputs.shape[2],
            "max_depth": cls.DEPTH,
            "base_score": 0.0,  # Or XGBoost would keep an intercept outside the trees.
        }
        rows = xgboost.DMatrix(_votes(outputs).numpy(), classes)
        return tree_arrays(xgboost.train(settings, rows, cls.ROUNDS))


def _calibrated(outputs: tf.Tensor, temperatures: tf.Tensor) -> tf.Tensor:
    logits = tf.math.log(tf.maximum(outputs, MIN_PROBABILITY)) / temperatures[:, None]
    return _side_by_side(tf.nn.softmax(logits))


def _votes(outputs: tf.Tensor) -> tf.Tensor:
    return _side_by_side(tf.one_hot(tf.argmax(outputs, axis=2), tf.shape(outputs)[2]))


def _side_by_side(outputs: tf.Tensor) -> tf.Tensor:
    return tf.reshape(outputs, [tf.shape(outputs)[0], -1])
