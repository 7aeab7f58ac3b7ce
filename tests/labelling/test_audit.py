import logging

import numpy as np
import pandas as pd
import pytest

import rec_tag
from rec_tag.labelling.class_doubts import confused_classes
from rec_tag.tasks.documents.contradictions import is_contradicted
from rec_tag.testing.planted import planted


def with_wrong_labels(count):
    rows = planted("classification").train.copy()
    names = sorted(set(rows["labels"]))
    truth = rows["labels"][:count].copy()
    rows.loc[: count - 1, "labels"] = truth.map(dict(zip(names, np.roll(names, 1), strict=True)))
    return rows, truth


def test_wrong_classes_come_first_with_the_right_one():
    rows, truth = with_wrong_labels(20)
    extra = {"text": ["no label here", "the only row of its class"], "labels": [None, "lone"]}
    rows = pd.concat([pd.DataFrame(extra, [-2, -1]), rows])
    found = rec_tag.audit(rows, "svm", verbose=False)
    assert found[list(rows)].sort_index().equals(rows)
    assert found["suggested"][:20].sort_index().tolist() == truth.tolist()
    assert (
        10
        <= (found["problem"][:20] == "wrong label").sum()
        == (found["problem"] == "wrong label").sum()
    )
    assert found.loc[[-2, -1], ["problem", "score"]].values.tolist() == [[None, 0], [None, 0]]


@pytest.mark.slow
def test_missing_and_wrong_tags():
    rows = planted("tagging").train.copy()
    truth, names = rows["labels"].copy(), set(rows["labels"].explode())
    lacking, padded = (rows.index[truth.map(len) == size][:5] for size in (2, 1))
    for row in lacking:
        rows.at[row, "labels"] = truth[row][:1]
    for row in padded:
        rows.at[row, "labels"] = [*truth[row], min(names - set(truth[row]))]
    found = rec_tag.audit(rows, "tagger", preset="fast", verbose=False)
    assert set(found.index[:10]) == {*lacking, *padded}
    assert found["problem"][lacking].tolist() == ["missing tag"] * 5
    assert found["problem"][padded].tolist() == ["wrong tag"] * 5
    assert found["suggested"].map(set)[:10].equals(truth.map(set)[found.index[:10]])


@pytest.mark.slow
def test_the_command_lists_copies_and_twin_classes_and_changes_no_file(run, tmp_path):
    rows = planted("classification").train.copy()
    split = rows["labels"][0]
    rows.loc[rows.index[rows["labels"] == split][1::2], "labels"] = "twin"
    rows.loc[len(rows)] = [rows["text"][0].upper(), "twin"]
    rows.to_csv("train.csv", index=False)
    before = (tmp_path / "train.csv").read_bytes()

    status, out, _ = run("audit --data train.csv --model svm --out doubts.csv")
    assert status == 0 and f"{split} and twin" in out and "apart: 1." in out
    found = pd.read_csv("doubts.csv").set_index("text")
    assert len(found) == len(rows) and found["score"].is_monotonic_decreasing
    assert found["detail"][rows["text"][0]].startswith("A near-copy has twin: ")
    assert (tmp_path / "train.csv").read_bytes() == before
    for taken in ("train.csv", "doubts.csv"):
        assert run(f"audit --data train.csv --out {taken}")[0] == 2


def test_what_cannot_be_audited():
    with pytest.raises(rec_tag.OptionError, match="click model"):
        rec_tag.audit("log", "rnn")
    with pytest.raises(rec_tag.DataError, match="too small"):
        rec_tag.audit(pd.DataFrame({"text": ["a b", "c d"], "label": ["x", "y"]}), "svm")


def test_swapped_shares_by_hand():
    given, best = np.repeat([0, 1, 2], [10, 20, 10]), np.repeat([0, 1, 0, 1, 2], [6, 4, 4, 17, 9])
    assert confused_classes(given, best, ("a", "b", "c")) == [
        {"classes": ("a", "b"), "share": pytest.approx((4 / 10 + 4 / 20) / 2), "rows": 8}
    ]
    is_right, scores = np.array([1, 1, 1, 1, 1, 0, 0], bool), [0.6, 0.7, 0.8, 0.9, 1, 0.65, 0.75]
    assert np.flatnonzero(is_contradicted(is_right, np.array(scores))).tolist() == [6]


@pytest.mark.parametrize(("wrong", "lines"), [(0, 0), (60, 1)])
def test_training_mentions_many_wrong_labels(wrong, lines, caplog):
    rows = with_wrong_labels(wrong)[0][:300].sample(frac=1, random_state=0)
    with caplog.at_level(logging.INFO, "rec_tag"):
        rec_tag.fit("naive_bayes", rows[:150], valid=rows[150:], verbose=False)
    assert caplog.text.count("rec-tag audit") == lines
