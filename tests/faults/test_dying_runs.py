"""Processes that are really killed, and writes that really fail."""

import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import rec_tag
from rec_tag.cli.main import main
from rec_tag.errors import StorageError
from rec_tag.testing.planted import planted

DYING = Path(__file__).with_name("dying.py")
POSTS = planted("classification")
TRAIN = ["train", "bow_mlp", "--epochs=3", "--patience=0", "--refit", "--data=posts.csv"]


@pytest.fixture(autouse=True)
def posts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    POSTS.train.to_csv("posts.csv", index=False)


def die(signal_name, function, nth, *arguments):
    command = [sys.executable, DYING, signal_name, function, str(nth), *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def scores(folder):
    return rec_tag.load(folder).predict(POSTS.test)["score"]


@cache
def unbroken():
    assert main([*TRAIN, "--out=unbroken"]) == 0
    return scores("unbroken")


def visible(folder):
    return sorted(path.name for path in Path(folder).glob("[!.]*"))


@pytest.mark.parametrize(
    ("function", "nth", "epochs_left"),
    [
        ("numpy:savez", 2, 5),  # The second checkpoint is written, and not yet renamed.
        pytest.param("rec_tag.export.saved_model:write_service", 1, 0, marks=pytest.mark.slow),
        pytest.param("numpy:savez", 1, 6, marks=pytest.mark.slow),
        pytest.param(
            "rec_tag.training.averaging:MovingAverage.update", 95, 2, marks=pytest.mark.slow
        ),
    ],
)
def test_a_killed_run_resumes_to_the_same_scores(function, nth, epochs_left, capsys):
    assert die("SIGKILL", function, nth, *TRAIN, "--out=m").returncode == -signal.SIGKILL
    assert visible("m") == []
    assert main([*TRAIN, "--out=m", "--resume"]) == 0
    assert capsys.readouterr().err.count(": loss") == epochs_left
    assert [path.name for path in Path("m").iterdir()] == ["1"]
    np.testing.assert_allclose(scores("m"), unbroken(), atol=1e-5)


def test_ctrl_c_keeps_the_checkpoint_for_the_same_run_only(capsys):
    stopped = die("SIGINT", "numpy:savez", 2, *TRAIN, "--out=m")
    assert stopped.returncode == 130
    assert "--resume" in stopped.stderr and "Traceback" not in stopped.stderr
    POSTS.train[1:].to_csv("other.csv", index=False)
    for change in ("--epochs=4", "--data=other.csv"):
        assert main([*TRAIN, "--out=m", "--resume", change]) == 2
        assert "other data or options" in capsys.readouterr().err
    assert [path.name for path in Path("m").rglob("*.npz")] == ["net.npz"]


def test_a_kill_during_a_prediction_leaves_the_earlier_file(trained):
    trained("svm").save("m")
    Path("out.jsonl").write_text("earlier")
    killed = die(
        "SIGKILL", "json:dumps", 400, "predict", "m", "--data=posts.csv", "--out=out.jsonl"
    )
    assert killed.returncode == -signal.SIGKILL and list(Path().glob(".*.partial.jsonl"))
    assert Path("out.jsonl").read_text() == "earlier"
    assert main(["predict", "m", "--data=posts.csv", "--out=out.jsonl"]) == 0
    assert not list(Path().glob(".*"))


@contextmanager
def no_file_beyond(size):
    """The system refuses to write on, as it does on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("share", [0.01, 0.99])
def test_a_full_disk_leaves_earlier_versions_whole(trained, share):
    first = trained("svm").save("m")
    largest = max(path.stat().st_size for path in first.rglob("*"))
    with pytest.raises(StorageError, match="Can't save"), no_file_beyond(int(share * largest)):
        trained("svm").save("m", keep=1)
    assert [path.name for path in Path("m").iterdir()] == ["1"]
    assert rec_tag.load("m").evaluate(POSTS.test) == trained("svm").evaluate(POSTS.test)


def test_a_full_disk_leaves_earlier_predictions_whole(trained, capsys):
    trained("svm").save("m")
    Path("out.csv").write_text("earlier")
    with no_file_beyond(2000):
        status = main(["predict", "m", "--data=posts.csv", "--out=out.csv"])
    assert status == 2 and "Can't write out.csv" in capsys.readouterr().err
    assert Path("out.csv").read_text() == "earlier" and not list(Path().glob(".*"))


def test_a_full_disk_costs_the_cache_only_its_new_entries(tiny_bert, tmp_path, monkeypatch):
    from rec_tag.encoders.cache import cached_vectors
    from rec_tag.encoders.loading import load_encoder

    monkeypatch.setenv("REC_TAG_CACHE", str(tmp_path))
    encoder, texts = load_encoder(tiny_bert), [f"title {number}" for number in range(2000)]
    expected = encoder.encode_all(texts)
    cached_vectors(encoder, texts[:10])
    with no_file_beyond(100_000):
        np.testing.assert_allclose(cached_vectors(encoder, texts), expected, atol=1e-5)
    monkeypatch.setattr(encoder, "encode_all", None)
    np.testing.assert_allclose(cached_vectors(encoder, texts[:10]), expected[:10], atol=1e-5)
