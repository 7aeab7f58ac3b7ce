import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support, recall_score

from rec_tag.metrics.calibration import best_temperature, calibration_error
from rec_tag.metrics.classification import ClassificationOutcome


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.tuples(st.integers(-1, 4), st.integers(0, 6)), min_size=1, max_size=30))
def test_agrees_with_scikit_learn_in_any_row_order(pairs):
    predicted, truth = np.array(pairs).T
    mentioned, answered = np.union1d(truth, predicted[predicted >= 0]), predicted >= 0
    expected = {
        "balanced_accuracy": recall_score(
            truth, predicted, labels=np.unique(truth), average="macro"
        ),
        "coverage": answered.mean(),
        "precision": (predicted == truth).sum() / max(answered.sum(), 1),
        "accuracy": accuracy_score(truth, predicted),
        "macro_f1": f1_score(truth, predicted, labels=mentioned, average="macro"),
    }
    outcome = ClassificationOutcome(predicted, truth, tuple("abcdefg"))
    assert outcome.metrics() == pytest.approx(expected)
    assert outcome.metrics(np.arange(len(pairs))[::-1]) == pytest.approx(expected)
    table = precision_recall_fscore_support(truth, predicted, labels=mentioned, zero_division=0)
    np.testing.assert_allclose(outcome.by_class().sort_index(), np.transpose(table))
    assert outcome.by_class()["f1"].is_monotonic_increasing


def test_confused_pairs_by_hand():
    predicted, truth = np.array([[1, 1, 0, -1, 2, 0], [0, 0, 0, 1, 2, 2]])
    pairs = ClassificationOutcome(predicted, truth, tuple("abc")).confused_pairs()
    assert pairs.to_numpy().tolist() == [["a", "b", 2], ["c", "a", 1]]


def test_calibration_error_by_hand():
    scores, right = np.array([0.95, 1.0, 0.25, 0.25]), np.array([True, False, True, False])
    assert calibration_error(scores, right) == pytest.approx((0.95 + 0.5) / 4)


@pytest.mark.parametrize("temperature", [0.3, 4])
def test_a_planted_temperature_is_found(temperature):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (5000, 4))
    truth = np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)
    found = best_temperature(softmax(logits * temperature, axis=1), truth)
    assert found == pytest.approx(temperature, rel=0.05)


def test_a_few_right_rows_give_no_certainty():
    probabilities = np.tile([0.6, 0.4], (8, 1))
    sharpened = softmax(np.log([0.6, 0.4]) / best_temperature(probabilities, np.zeros(8, int)))
    assert sharpened[0] == pytest.approx(0.95, abs=1e-3)
