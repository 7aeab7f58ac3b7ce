from dataclasses import dataclass

import numpy as np
import pytest

from rec_tag.metrics.intervals import by_bootstrap, by_splits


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
    assert row[["score_low", "score", "score_high"]].tolist() == pytest.approx([0.2, 0.5, 0.8])


def test_splits_take_the_corrected_t_interval():
    scores = {"a": [0.70, 0.72, 0.74], "b": [0.60, 0.621, 0.639], "c": [0.73, 0.68, 0.72]}
    table = by_splits({k: [{"score": s} for s in v] for k, v in scores.items()}, "score", 0.3)
    margin = 4.3027 * 0.02 * np.sqrt(1 / 3 + 3 / 7)
    assert table.loc["a", "score_high"] == pytest.approx(0.72 + margin, abs=1e-4)
    assert table["differs_from_best"].tolist() == [False, True, False]
