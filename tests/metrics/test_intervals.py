from dataclasses import dataclass
from itertools import product
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from rec_tag.metrics import intervals
from rec_tag.metrics.classification import ClassificationOutcome
from rec_tag.metrics.intervals import by_bootstrap, by_splits, wilson_interval
from rec_tag.metrics.tagging import TaggingOutcome


@dataclass
class Mean:
    values: np.ndarray

    def __len__(self):
        return len(self.values)

    def metrics(self, rows=None):
        return {"score": self.values.mean() if rows is None else self.values[rows].mean()}


def test_the_bootstrap_is_paired_and_as_wide_as_theory_says():
    rng = np.random.default_rng(0)
    rows, noise = rng.normal(size=(2, 400))
    outcomes = {
        "best": rows,
        "a hair behind": rows - 0.01,
        "noisy": rows + noise - noise.mean() - 0.02,
    }
    table = by_bootstrap({name: [Mean(values)] for name, values in outcomes.items()}, "score", rng)
    assert table["differs_from_best"].tolist() == [False, True, False]
    width = table.loc["best", "score_high"] - table.loc["best", "score_low"]
    assert width == pytest.approx(2 * 1.96 * rows.std() / 20, rel=0.1)


def test_seeds_that_disagree_widen_the_interval():
    runs = {"model": [Mean(np.full(50, value)) for value in (0.2, 0.8)]}
    row = by_bootstrap(runs, "score", np.random.default_rng(0)).loc["model"]
    ends = row[["score_low", "score", "score_high"]].tolist()
    assert ends == pytest.approx([0.2, 0.5, 0.8], abs=0.02)


def test_splits_take_the_corrected_t_interval():
    scores = {"a": [0.70, 0.72, 0.74], "b": [0.60, 0.621, 0.639], "c": [0.73, 0.68, 0.72]}
    table = by_splits({k: [{"score": s} for s in v] for k, v in scores.items()}, "score", 0.3)
    margin = 4.3027 * 0.02 * np.sqrt(1 / 3 + 3 / 7)
    assert table.loc["a", "score_high"] == pytest.approx(0.72 + margin, abs=1e-4)
    assert table["differs_from_best"].tolist() == [False, True, False]


def with_rare_labels(rng, rows, labels, skill):
    """A tagger's and a classifier's outcome, on generated labels with a long tail."""
    chances = 1 / np.arange(1, labels + 1)
    truth = rng.choice(labels, rows, p=chances / chances.sum())
    knows = rng.random(rows) < np.where(truth < 10, 0.9, skill)
    answers = np.where(knows, truth, rng.integers(min(labels, 10), size=rows))
    matrix = csr_array((np.ones(rows), (np.arange(rows), truth)), (rows, labels))
    tags = TaggingOutcome.of(answers[:, None], np.ones(rows, int), matrix, np.ones(labels))
    return tags, ClassificationOutcome(answers, truth, tuple(map(str, range(labels))))


def test_an_average_over_rare_labels_is_in_the_middle_of_its_interval():
    """A resample has fewer labels, so its macro-F1 is higher nearly every time."""
    rng = np.random.default_rng(0)
    _, outcome = with_rare_labels(rng, rows=2000, labels=2000, skill=0)
    estimate = outcome.metrics()["macro_f1"]
    assert all(outcome.metrics(rng.integers(2000, size=2000))["macro_f1"] > estimate for _ in "abc")
    row = by_bootstrap({"model": [outcome]}, "accuracy", rng).loc["model"]
    above, below = row["macro_f1_high"] - estimate, estimate - row["macro_f1_low"]
    assert below > 0 and above == pytest.approx(below, rel=0.3)


@pytest.mark.parametrize("seeds", [1, 3])
def test_one_row_is_no_evidence(seeds):
    best, other = np.ones((2, seeds, 50))
    other[0, 0] = 0
    outcomes = {"best": [*map(Mean, best)], "other": [*map(Mean, other)]}
    assert by_bootstrap(outcomes, "score", np.random.default_rng(0)).at["other", "p_value"] > 0.5


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(1, 300), st.integers(2, 500), st.floats(0, 1), st.integers(0, 1))
def test_no_interval_excludes_its_estimate(rows, labels, skill, task):
    rng = np.random.default_rng(rows)
    runs = [with_rare_labels(rng, rows, labels, skill)[task] for _ in range(2)]
    with mock.patch.object(intervals, "DRAWS", 30):
        tables = [by_bootstrap({"a": runs, "b": runs[:1]}, "macro_f1", rng)]
    tables.append(by_splits({"a": [run.metrics() for run in runs]}, "macro_f1", 0.2))
    for table, name in product(tables, runs[0].metrics()):
        assert (table[f"{name}_low"] >= 0).all() and (table[f"{name}_high"] <= 1).all()
        assert table[name].between(table[f"{name}_low"], table[f"{name}_high"]).all()
    low, high = wilson_interval(skill, rows)
    assert low <= skill <= high
