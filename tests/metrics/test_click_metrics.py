from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score, roc_auc_score

from rec_tag.metrics.click import ClickOutcome


def outcome(*impressions):
    labels, scores = (np.concatenate(part) for part in zip(*impressions, strict=True))
    return ClickOutcome(labels, scores, np.array([len(labels) for labels, _ in impressions]))


def test_hand_worked():
    metrics = outcome(([1, 0, 0, 1], [4, 3, 2, 1])).metrics()
    ndcg = (1 + 1 / np.log2(5)) / (1 + 1 / np.log2(3))
    assert metrics == pytest.approx(
        {"auc": 0.5, "mrr": 0.625, "ndcg@5": ndcg, "ndcg@10": ndcg, "auc_pooled": 0.5}
    )


def test_a_click_in_sixth_place_counts_at_ten_but_not_at_five():
    metrics = outcome(([0, 0, 0, 0, 0, 1], [6, 5, 4, 3, 2, 1]), ([1, 0], [2, 1])).metrics()
    assert metrics["mrr"] == pytest.approx((1 / 6 + 1) / 2)
    assert metrics["ndcg@5"] == pytest.approx(0.5)
    assert metrics["ndcg@10"] == pytest.approx((1 / np.log2(7) + 1) / 2)


def test_ties_get_the_mean_over_all_orders():
    orders = [outcome(([1, 0, 0, 1], order)).metrics() for order in permutations(range(4))]
    means = {name: np.mean([metrics[name] for metrics in orders]) for name in orders[0]}
    assert outcome(([1, 0, 0, 1], [7, 7, 7, 7])).metrics() == pytest.approx(means)


def test_impressions_of_one_class_are_left_out_and_counted():
    usable = ([0, 1, 0], [3, 2, 1])
    mixed = outcome(([0, 0], [1, 2]), usable, ([1], [5])).metrics()
    assert mixed == outcome(usable).metrics() | {"impressions_left_out": 2}


@st.composite
def impressions(draw):
    labels = [0, 1, *draw(st.lists(st.integers(0, 1), max_size=12))]
    return labels, draw(st.lists(st.integers(-3, 3), min_size=len(labels), max_size=len(labels)))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(impressions(), min_size=1, max_size=5))
def test_agrees_with_scikit_learn_and_ignores_order(rows):
    metrics = outcome(*rows).metrics()
    assert metrics["auc"] == pytest.approx(np.mean([roc_auc_score(*row) for row in rows]))
    assert metrics["ndcg@5"] == pytest.approx(np.mean([ndcg_score([y], [s], k=5) for y, s in rows]))
    pooled = roc_auc_score(*(np.concatenate(part) for part in zip(*rows, strict=True)))
    assert metrics["auc_pooled"] == pytest.approx(pooled)
    assert all(0 <= value <= 1 + 1e-12 for value in metrics.values())
    backwards = [(labels[::-1], scores[::-1]) for labels, scores in rows[::-1]]
    assert outcome(*backwards).metrics() == pytest.approx(metrics)
    resampled = outcome(*rows).metrics(np.array([0, 0, len(rows) - 1]))
    assert resampled == pytest.approx(outcome(rows[0], rows[0], rows[-1]).metrics())
