"""Models that a release saved, on a random BERT. Never replace one: add one for a new format."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

import rec_tag
from rec_tag.export.manifest import FORMAT_VERSION
from rec_tag.testing.planted import planted

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("task", ["click", "tagging", "classification"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_it_opens_and_gives_the_same_answers(version, task, tmp_path):
    with tarfile.open(STORED / f"{task}-{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    model, answers = rec_tag.load(tmp_path / "model"), (tmp_path / "answers.json").read_text()
    [data] = tmp_path.glob("data*")
    expected = json.loads(answers)
    metrics = model.evaluate(data)  # A later release may measure more.
    stored = {name: metrics[name] for name in expected["metrics"]}
    # Processors round a score's last bit differently, which makes and breaks ties in a ranking.
    assert stored == pytest.approx(expected["metrics"], abs=1e-3)
    predictions = model.predict(data)
    for column, values in expected["predictions"].items():
        found = np.hstack(predictions[column].tolist()).tolist()
        assert found == pytest.approx(np.hstack(values).tolist(), abs=1e-4)
    for column, values in expected.get("recommended", {}).items():
        found = model.recommend(["N50", "N51"], at="2001-01-13")[column].tolist()
        assert found == pytest.approx(values, abs=1e-4)
    again = rec_tag.load(model.save(tmp_path / "again"))
    assert (again.metrics, again.manifest.format_version) == (model.metrics, version)


@pytest.mark.parametrize("version", [1, 2])
def test_it_is_guarded_as_the_live_model(version, tmp_path):
    with tarfile.open(STORED / f"classification-{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    rows = planted("classification").train
    shifted = rows.assign(labels=np.roll(rows["labels"], 1))
    with pytest.raises(rec_tag.RequirementError, match="guessing would get"):
        rec_tag.fit("naive_bayes", shifted, out=tmp_path / "model", verbose=False)
    assert rec_tag.fit("naive_bayes", rows, out=tmp_path / "model", keep=1).path.name == "2"
    assert (tmp_path / "model/1").exists()
