import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rec_tag
from rec_tag.errors import StorageError
from rec_tag.export.versions import SupersededError, add_version, require_base_path, resolve
from tests.click_files import write_mind

PLAIN_TENSORFLOW = """
import json, sys
import tensorflow as tf, tensorflow_text
serve = tf.saved_model.load(sys.argv[1]).signatures["serving_default"]
request = {name: tf.constant(rows) for name, rows in json.loads(sys.argv[2]).items()}
print(json.dumps(serve(**request)["scores"].numpy().tolist()))
assert "rec_tag" not in sys.modules
"""


@pytest.fixture(scope="module")
def saved(trained, tmp_path_factory):
    return trained("rnn").save(tmp_path_factory.mktemp("saved"))


def test_a_process_without_rec_tag_gets_the_same_scores(trained, saved, tmp_path):
    titles = {"A": "rocket and moon", "B": "soup and pasta", "C": "Never seen: Zebra façade!"}
    news = [f"{id}\t\t\t{title}" for id, title in titles.items()]
    folder = write_mind(tmp_path / "data", ["1\tU\t1\tA C\tB C", "2\tV\t1\t\tA B"], news)
    a, b, c = titles.values()
    request = {"history": [[a, c], ["", ""]], "candidates": [[b, c], [a, b]]}
    moved = shutil.copytree(saved, tmp_path / "moved")
    command = [sys.executable, "-c", PLAIN_TENSORFLOW, moved, json.dumps(request)]
    scores = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    np.testing.assert_allclose(scores, trained("rnn").predict(folder)["scores"].tolist(), atol=1e-4)


def test_a_save_is_silent(trained, tmp_path, caplog):
    trained("svm").save(tmp_path)
    assert ".partial" not in caplog.text


def test_the_manifest_and_history_come_back(trained, saved):
    model = rec_tag.load(saved.parent)
    assert model.metrics == trained("rnn").metrics
    assert model.manifest.options["cell"] == "lstm"
    assert model.history.equals(trained("rnn").history)
    lines = model.history.plot().get_lines()
    assert lines[0].get_ydata().tolist() == model.history["valid"].dropna().tolist()


def test_versions_count_up_and_the_newest_is_meant(tmp_path):
    (tmp_path / "9").mkdir()
    assert add_version(tmp_path, lambda folder: None).name == "10"
    assert resolve(tmp_path).name == "10"


def test_a_save_that_another_overtakes_gets_its_own_version(tmp_path):
    def write(folder):
        add_version(tmp_path, lambda other: (other / "theirs").touch())
        (folder / "ours").touch()

    add_version(tmp_path, write)
    assert [(p.parent.name, p.name) for p in sorted(tmp_path.glob("*/*"))] == [
        ("1", "theirs"),
        ("2", "ours"),
    ]


def test_a_version_derived_from_another_never_outranks_a_later_one(tmp_path):
    def fill(folder):
        (folder / "weights").touch()

    first = add_version(tmp_path, fill)
    second = add_version(tmp_path, fill, after=first)
    with pytest.raises(SupersededError, match="no longer the newest"):
        add_version(tmp_path, lambda folder: add_version(tmp_path, fill), after=second)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1", "2", "3"]


def test_a_training_that_lands_just_before_the_rename_wins(tmp_path, monkeypatch):
    first, rename = add_version(tmp_path, lambda folder: None), Path.rename

    def overtaken(draft, target):
        (target / "trained").mkdir(parents=True)
        return rename(draft, target)

    monkeypatch.setattr(Path, "rename", overtaken)
    with pytest.raises(SupersededError):
        add_version(tmp_path, lambda folder: (folder / "refreshed").touch(), after=first)
    assert [path.name for path in tmp_path.glob("*/*")] == ["trained"]


def test_a_failed_save_leaves_nothing(tmp_path):
    def write(folder):
        (folder / "half").touch()
        raise OSError(28, "No space left on device")

    with pytest.raises(StorageError, match="No space left"):
        add_version(tmp_path, write)
    assert not list(tmp_path.iterdir())


def test_another_tasks_folder_or_a_version_is_no_place_to_save(saved):
    with pytest.raises(StorageError, match="holds a click model"):
        require_base_path(saved.parent, "tagging")
    with pytest.raises(StorageError, match="one version"):
        require_base_path(saved, "click")


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("assets.extra/rec_tag.json", '{"format_version": 99}', "format version 99"),
        ("assets.extra/rec_tag.json", "{", "Can't read"),
        ("saved_model.pb", "half", "damaged"),
        ("variables/variables.data-00000-of-00001", "half", "damaged"),
    ],
)
def test_a_newer_or_damaged_model_is_refused_by_name(saved, tmp_path, file, content, message):
    copy = shutil.copytree(saved, tmp_path / "1")
    (copy / file).write_text(content)
    with pytest.raises(StorageError, match=message):
        rec_tag.load(tmp_path)
