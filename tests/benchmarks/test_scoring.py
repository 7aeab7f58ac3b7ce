"""The benchmark's scorers of tags and classes, against values worked by hand."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import page
from benchmarks.classification import scoring as classes
from benchmarks.peers import rate
from benchmarks.races import race_lines
from benchmarks.tagging import scoring as tags


def written(path, **columns):
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def test_a_peers_tags_count_an_unseen_tag_as_missed(tmp_path):
    train = written(tmp_path / "train.csv", text=list("pqr"), tags=["a|b|c", "a|b", "a"])
    test = written(tmp_path / "test.csv", text=list("st"), tags=["a|c", "b|new"])
    np.save(tmp_path / "predicted.npy", [[0, 2, -1, -1, -1], [0, 1, -1, -1, -1]])
    found = tags.peer(tmp_path, train, test)["metrics"]
    assert (found["precision@1"], found["recall@5"]) == pytest.approx((1 / 2, (1 + 1 / 2) / 2))


def test_a_peers_classes(tmp_path):
    test = written(tmp_path / "test.csv", text=list("pqrs"), label=[1, 1, 1, 2])
    np.save(tmp_path / "predicted.npy", list("1122"))
    found = classes.peer(tmp_path, test, test)["metrics"]
    assert found == pytest.approx({"accuracy": 3 / 4, "macro_f1": (4 / 5 + 2 / 3) / 2})


@pytest.mark.parametrize(("clock", "expected"), [([0, 5, 5, 6, 6, 8], 2), ([0, 11], 11)])
def test_a_quick_call_is_timed_thrice_and_a_slow_one_once(monkeypatch, clock, expected):
    monkeypatch.setattr(rate, "perf_counter", iter(clock).__next__)
    assert rate.median_seconds(lambda: "answer") == (expected, "answer")


def test_only_rows_of_one_run_get_a_ratio():
    rows = [
        {"row": "s train m --preset fast", "run": "a", "seconds": 10, "throughput": 900},
        {"row": "s peer p", "run": "a", "seconds": 40, "throughput": 300},
        {"row": "s peer q", "run": "b", "seconds": 40, "throughput": 300},
    ]
    assert [line["ratios"] for line in race_lines(rows)] == [None, (0.25, 3), None]


def test_the_pages_show_the_recorded_results():
    for path, text in page.render().items():
        assert path.read_text("utf-8") == text
