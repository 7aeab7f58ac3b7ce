"""scikit-learn's linear classifiers, as weights.

Each takes features [N, F] and classes [N], and gives weights [C, F] and a bias [C] for the two or
more classes that occur, in order.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from rec_tag.lazy import sklearn

Linear: TypeAlias = tuple[np.ndarray, np.ndarray]
Solver: TypeAlias = Callable[[Any, np.ndarray], Linear]


def svm(matrix: Any, classes: np.ndarray, cost: float = 1.0, seed: int = 0) -> Linear:
    return _by_class(
        sklearn.svm.LinearSVC(C=cost, dual=True, tol=0.03, random_state=seed).fit(matrix, classes)
    )


def naive_bayes(
    matrix: Any, classes: np.ndarray, smoothing: float = 0.05, bernoulli: bool = False
) -> Linear:
    learner = sklearn.naive_bayes.BernoulliNB if bernoulli else sklearn.naive_bayes.MultinomialNB
    model = learner(alpha=smoothing).fit(matrix.astype(np.float64), classes)
    weights, bias = model.feature_log_prob_, model.class_log_prior_
    if bernoulli:
        absent = np.log1p(-np.exp(weights))
        weights, bias = weights - absent, bias + absent.sum(1)
    # What all classes share changes no probability, but would cost float32 its precision.
    return weights - weights.mean(0), bias - bias.mean()


def ratio_svm(matrix: Any, classes: np.ndarray) -> Linear:
    """An SVM per class on features scaled by naive Bayes's log ratios (Wang and Manning 2012)."""
    matrix, present = matrix.astype(np.float64), np.unique(classes)
    marks, rows, biases = matrix.sign(), [], []
    totals = marks.sum(0)
    for label in present if len(present) > 2 else present[1:]:
        inside = (classes == label) @ marks
        shares = [(counts + 0.5) / (counts + 0.5).sum() for counts in (inside, totals - inside)]
        ratios, scaled = np.log(shares[0] / shares[1]), matrix.copy()
        scaled.data *= ratios[scaled.indices]
        weights, bias = svm(scaled, classes == label)
        rows.append(weights[1] * ratios)
        biases.append(bias[1])
    return _mirrored(np.array(rows), np.array(biases))


def ridge(features: np.ndarray, classes: np.ndarray) -> Linear:
    return _by_class(sklearn.linear_model.RidgeClassifier(alpha=1.0).fit(features, classes))


def _by_class(model: Any) -> Linear:
    return _mirrored(np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_))


def _mirrored(weights: np.ndarray, bias: np.ndarray) -> Linear:
    """Two classes share one margin."""
    if len(weights) > 1:
        return weights, bias
    return np.vstack([-weights, weights]), np.append(-bias, bias)
