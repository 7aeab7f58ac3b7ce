import json
from dataclasses import replace

import numpy as np
import pytest

import rec_tag
from rec_tag.labelling.drift import _moved_mean, _moved_shares, estimated_quality
from rec_tag.tasks.documents.summary import unknown_shares
from rec_tag.testing.planted import planted

STRANGE = [f"The quorum of committee {number} adjourned" for number in range(50)]


@pytest.mark.parametrize(("name", "metric"), [("svm", "accuracy"), ("ovr_svm", "set_precision")])
def test_like_texts_pass_and_strange_ones_do_not(trained, name, metric):
    model = trained(name)
    rows, kind = planted(model.task.name).test, metric.removeprefix("set_")
    found = model.drift(rows)
    assert not found["drifted"] and found["rows"] == 100
    assert found[f"validation_{kind}"] == pytest.approx(model.metrics[metric], abs=1e-4)
    assert found[f"estimated_{kind}"] == pytest.approx(model.evaluate(rows)[metric], abs=0.05)
    found = model.drift([*rows["text"], *STRANGE, ""])
    assert found["rows"] == 150 and {"confidence", "unknown_words"} <= set(found["changed"])


@pytest.mark.slow
def test_the_command(trained, run, tmp_path):
    rows, folder = planted("classification").train, trained("svm").save("model")
    rows.to_csv("same.csv")
    rows[rows["labels"] == rows["labels"][0]].to_csv("one.csv")
    status, out, _ = run(f"drift {folder} --data same.csv")
    assert status == 0 and "estimated accuracy" in out
    status, out, err = run(f"drift {folder} --data one.csv --json")
    assert status == 3 and "shares have moved" in err
    largest = json.loads(out)["label_shares"]["largest"][0]
    assert (largest["label"], largest["now"]) == (rows["labels"][0], 1)


def test_the_summary_knows_words_by_short_hashes(trained):
    known = trained("svm").manifest.facts["validation"]["known_words"]
    texts = np.array(["the very quorum adjourned", "about today", ""], object)
    assert unknown_shares(texts, known).tolist() == [0.5, 0, 0]


def test_a_change_must_be_beyond_noise_and_harm():
    def has_drifted(fall, rows):
        before = {"mean": 0.9, "deviation": 0.2, "rows": rows}
        return _moved_mean(before, before | {"mean": 0.9 - fall}, "confidence", -1)["drifted"]

    assert has_drifted(0.05, 1000)
    assert not any(has_drifted(*case) for case in [(0.05, 50), (0.005, 10**6), (-0.05, 1000)])
    assert not _moved_shares({"a": 50_000, "b": 50_000}, {"a": 55_000, "b": 45_000})["drifted"]
    assert not _moved_shares({"a": 10, "b": 10}, {"a": 16, "b": 4})["drifted"]
    assert _moved_shares({"a": 500, "b": 500}, {"a": 800, "b": 200})["drifted"]


def test_the_estimate_by_hand():
    # Right answers score 0.95 and wrong ones 0.55, so a mean of 0.83 has 70% right ones.
    promised = {"mean": 0.91, "deviation": 0.1, "rows": 10**8}
    before = {"quality": 0.9, "gap": 0.4, "promised": promised}
    assert estimated_quality(before, promised | {"mean": 0.83}) == pytest.approx(0.7)
    assert estimated_quality(before, promised | {"mean": 0.93}) == pytest.approx(0.92)
    assert estimated_quality(before, promised | {"rows": 0}) is None


def test_what_cannot_be_compared(trained):
    model = trained("svm")
    with pytest.raises(rec_tag.DataError, match="at least 20"):
        model.drift(STRANGE[:19])
    metadata = {key: value for key, value in model.service.metadata.items() if key != "validation"}
    with pytest.raises(rec_tag.OptionError, match="no summary"):
        type(model)(model.manifest, replace(model.service, metadata=metadata)).drift(STRANGE)
