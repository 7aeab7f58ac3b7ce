import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.metrics import f1_score, ndcg_score, precision_score, recall_score

from rec_tag.metrics.tagging import (
    PrecisionRecallCurve,
    TaggingOutcome,
    find_hits,
    inverse_propensities,
)

quick = settings(derandomize=True, max_examples=25, deadline=None)
seeds = st.integers(0, 2**32)


def random_case(seed, rows=30, tags=12):
    rng = np.random.default_rng(seed)
    truth = rng.random((rows, tags)) < 0.2
    truth[np.arange(rows), rng.integers(tags, size=rows)] = True
    scores = (rng.random((rows, tags)) + 0.4 * truth) / 1.4
    return truth, scores, np.argsort(-scores), rng.integers(0, 8, rows)


def metrics(truth, ranked, kept, weights=None):
    weights = np.arange(truth.shape[1]) + 1.0 if weights is None else weights
    return TaggingOutcome.of(ranked, kept, csr_array(truth), weights).metrics()


def test_hand_worked_values():
    truth = np.array([[1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0]])
    ranked = np.array([[0, 1, 2], [0, 1, -1], [0, 1, 2], [0, 1, 2]])
    found = metrics(truth, ranked, np.array([3, 1, 0, 3]))
    expected = {
        "precision@1": 1 / 3,
        "precision@5": (2 / 5 + 1 / 5) / 3,
        "recall@3": 2 / 3,
        "ndcg@3": (1.5 / (1 + 1 / np.log2(3)) + 1 / np.log2(3)) / 3,
        "psp@1": 1 / (3 + 2 + 4),
        "psp@3": (4 + 2) / (4 + 2 + 4),
        "set_precision": (2 / 3 + 0 + 0) / 3,
        "set_recall": 1 / 3,
        "set_f1": 4 / 15,
        "set_precision@1": 1 / 3,
        "set_recall@1": 1 / 6,
        "set_f1@1": 2 / 9,
        "micro_precision": 2 / 7,
        "micro_recall": 2 / 4,
        "micro_f1": 4 / 11,
        "macro_f1": (2 / 4 + 0 + 2 / 3 + 0) / 4,
        "untagged_rows": 1,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert len(found) == 29


def test_agrees_with_scikit_learn():
    truth, scores, ranked, kept = random_case(0)
    found = metrics(truth, ranked, kept)
    chosen = np.argsort(ranked) < kept[:, None]
    precision = precision_score(truth, chosen, average="samples", zero_division=np.nan)
    assert found["ndcg@5"] == pytest.approx(ndcg_score(truth, scores, k=5))
    assert found["set_precision"] == pytest.approx(precision)
    assert found["set_recall"] == pytest.approx(recall_score(truth, chosen, average="samples"))


@quick
@given(seeds)
def test_micro_and_macro_agree_with_scikit_learn_with_untagged_rows(seed):
    truth, _, ranked, kept = random_case(seed, rows=8, tags=30)
    truth[:3] = False
    found, chosen = metrics(truth, ranked, kept), np.argsort(ranked) < kept[:, None]
    for name, score in {
        "precision": precision_score,
        "recall": recall_score,
        "f1": f1_score,
    }.items():
        assert found[f"micro_{name}"] == pytest.approx(score(truth, chosen, average="micro"))
    macro = f1_score(truth, chosen, average="macro", zero_division=np.nan)
    assert found["macro_f1"] == pytest.approx(macro)


@pytest.mark.slow
def test_agrees_with_napkinxc():
    napkin = pytest.importorskip("napkinxc.metrics")
    truth, _, ranked, kept = random_case(1)
    lists = [np.flatnonzero(row).tolist() for row in truth]
    weights = inverse_propensities(truth.sum(0), len(truth))
    np.testing.assert_allclose(weights, napkin.Jain_et_al_inverse_propensity(lists))
    found = metrics(truth, ranked, kept, weights)
    expected = {
        "precision": napkin.precision_at_k(lists, ranked.tolist(), k=5),
        "recall": napkin.recall_at_k(lists, ranked.tolist(), k=5),
        "ndcg": napkin.ndcg_at_k(lists, ranked.tolist(), k=5),
        "psp": napkin.psprecision_at_k(lists, ranked.tolist(), weights, k=5),
    }
    for name, values in expected.items():
        assert [found[f"{name}@{k}"] for k in (1, 3, 5)] == pytest.approx(values[::2])


@quick
@given(seeds)
def test_metrics_keep_their_bounds_and_ignore_row_order(seed):
    truth, _, ranked, kept = random_case(seed)
    order = np.random.default_rng(seed).permutation(len(truth))
    found = metrics(truth, ranked, kept)
    assert all(0 <= value <= 1 + 1e-9 for value in found.values())
    assert metrics(truth[order], ranked[order], kept[order]) == pytest.approx(found)


def test_resampled_rows_give_those_rows_metrics():
    truth, _, ranked, kept = random_case(2)
    rows = np.array([3, 3, 7, 20])
    outcome = TaggingOutcome.of(ranked, kept, csr_array(truth), np.arange(12) + 1.0)
    assert outcome.metrics(rows) == pytest.approx(metrics(truth[rows], ranked[rows], kept[rows]))


@quick
@given(seeds, st.booleans())
def test_the_threshold_search_matches_trying_every_threshold(seed, keep):
    truth, scores, ranked, _ = random_case(seed, rows=8)
    truth[:2] = False
    scores = np.take_along_axis(scores, ranked, 1).round(1)  # With ties.
    curve = PrecisionRecallCurve.of(scores, find_hits(ranked, csr_array(truth)), truth.sum(1), keep)

    def at(threshold):
        return metrics(truth, ranked, np.maximum((scores >= threshold).sum(1), keep & truth.any(1)))

    best = max(at(threshold)["set_f1"] for threshold in [*np.unique(scores), 2])
    assert at(curve.best_f1())["set_f1"] == pytest.approx(best)


def test_the_lowest_threshold_with_a_precision():
    scores = np.array([[0.9, 0.6, 0.2], [0.8, 0.4, 0.1]])
    hits = np.array([[1, 1, 0], [0, 1, 0]], bool)
    curve = PrecisionRecallCurve.of(scores, hits, np.array([2, 1]))
    assert curve.lowest_with_precision(0.75) == pytest.approx(0.3)
    assert curve.lowest_with_precision(0.8) == pytest.approx(0.85)
    assert (
        PrecisionRecallCurve.of(scores, ~hits, np.array([2, 2])).lowest_with_precision(0.9) is None
    )
