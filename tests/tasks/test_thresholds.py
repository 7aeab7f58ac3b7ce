import numpy as np
import pytest
import tensorflow as tf
from scipy.sparse import csr_array

from rec_tag.tasks.tagging.recipe import Ranking, TagOptions
from rec_tag.tasks.tagging.thresholds import apply_thresholds, tune_thresholds


def calibrated(rows, seed):
    """Three tags a row, each right with the probability of its score. Many rows have none."""
    rng = np.random.default_rng(seed)
    scores = -np.sort(-(rng.random((rows, 3)) ** 4), axis=1)
    return Ranking(np.tile([0, 1, 2], (rows, 1)), scores), csr_array(rng.random((rows, 3)) < scores)


def test_the_best_tag_needs_half_the_f1_if_scores_are_calibrated():
    """Lipton et al. (2014): that is the threshold with the highest F1."""
    ranking, truth = calibrated(50_000, 0)
    tuned = tune_thresholds(TagOptions(), ranking, truth)
    kept = apply_thresholds(ranking, tf.fill([50_000], "text"), tuned).kept.numpy()
    chosen = np.arange(3) < kept[:, None]
    f1 = 2 * (chosen & truth.toarray()).sum() / (chosen.sum() + truth.sum())
    assert tuned["best_tag_threshold"] == pytest.approx(f1 / 2, abs=0.04)


def test_a_threshold_from_few_rows_varies_little():
    found = [tune_thresholds(TagOptions(), *calibrated(150, seed)) for seed in range(20)]
    assert np.std([tuned["best_tag_threshold"] for tuned in found]) < 0.05


@pytest.mark.parametrize(("has_tag", "kept"), [([1, 1, 0, 0], [2, 2, 0, 0]), ([1] * 4, [2] * 4)])
def test_a_models_own_count_gives_way_only_to_untagged_rows(has_tag, kept):
    scores = np.array([[0.9, 0.1], [0.8, 0.1], [0.3, 0.1], [0.2, 0.1]], np.float32)
    ranking = Ranking(np.tile([0, 1], (4, 1)), scores, np.full(4, 2, np.int32))
    tuned = tune_thresholds(TagOptions(), ranking, csr_array(np.outer(has_tag, [1, 0])))
    assert apply_thresholds(ranking, tf.fill([4], "text"), tuned).kept.numpy().tolist() == kept


@pytest.mark.parametrize(("lowest", "expected"), [(0.3, 0.3), (0.9, 0.5)])
def test_with_no_untagged_row_a_text_needs_the_lowest_best_score_seen_or_a_half(lowest, expected):
    scores = np.linspace([lowest, 0.01], [1, 0.01], 50)
    truth = csr_array(np.tile([1, 0], (50, 1)))
    tuned = tune_thresholds(TagOptions(), Ranking(np.tile([0, 1], (50, 1)), scores), truth)
    assert tuned["best_tag_threshold"] == pytest.approx(expected)


def test_on_few_rows_calibrated_scores_outweigh_the_luck_of_the_draw():
    ranking, truth = calibrated(150, 0)
    unlucky = csr_array(truth.toarray() & (ranking.scores > 0.7))
    floors = [
        tune_thresholds(TagOptions(), ranking, unlucky, flag)["best_tag_threshold"]
        for flag in (True, False)
    ]
    assert floors[0] < 0.5 < floors[1]
