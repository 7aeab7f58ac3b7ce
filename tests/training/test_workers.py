"""Two real worker processes on loopback."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import rec_tag
from rec_tag.options import flag
from rec_tag.registry import lookup
from rec_tag.testing.planted import planted
from tests.click_files import as_mind
from tests.quick import quick_options

pytestmark = pytest.mark.slow

TRAIN = [sys.executable, "-m", "rec_tag.train"]
DYING = [sys.executable, Path(__file__).parents[1] / "faults/dying.py"]


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return "{}:{}".format(*listener.getsockname())


def run_workers(*commands):
    hosts, workers = [free_address() for _ in commands], []
    for index, command in enumerate(commands):
        settings = {"cluster": {"worker": hosts}, "task": {"type": "worker", "index": index}}
        environment = os.environ | {"TF_CONFIG": json.dumps(settings)}
        workers.append(subprocess.Popen([*command, f"--out=worker{index}"], env=environment))
    try:
        return [worker.wait(300) for worker in workers]
    finally:
        for worker in workers:
            worker.kill()


@pytest.fixture
def job(tiny_bert, tmp_path, monkeypatch):
    """A model's arguments, on data that two workers can't share evenly."""
    monkeypatch.chdir(tmp_path)

    def arguments(spec):
        name, options = quick_options(spec, tiny_bert)
        rows, data = planted(lookup(name).task).train, "rows.parquet"
        if isinstance(rows, tuple):
            data = as_mind(Path("clicks"), *rows)
        else:
            rows[:-3].to_parquet(data)
        return [name, f"--data={data}", *(f"{flag(k)}={v}" for k, v in options.items())]

    return arguments


@pytest.mark.parametrize(
    "spec",
    ["recommender", "tagger", "classifier", "transformer", "xml_cnn:sample_above=0,negatives=2"],
)
def test_two_workers_learn_as_well_as_one_and_only_the_chief_saves(job, trained, spec):
    command = [*TRAIN, *job(spec)]
    assert run_workers(command, command) == [0, 0]
    assert not Path("worker1").exists()
    model = rec_tag.load("worker0")
    assert model.manifest.replicas == 2
    test, metric = planted(model.task.name).test, model.task.metric
    if isinstance(test, tuple):
        test = as_mind(Path("test"), *test)
    assert model.evaluate(test)[metric] > trained(spec).evaluate(test)[metric] - 0.03


def test_after_one_is_killed_a_restart_finishes(job, capfd):
    arguments = job("kim_cnn:epochs=4,patience=0")
    step = "rec_tag.training.averaging:MovingAverage.update"
    dying = [*DYING, "SIGKILL", step, "40", "train", *arguments]
    assert run_workers([*TRAIN, *arguments], dying) == [1, -9]
    assert "--resume" in capfd.readouterr().err
    assert run_workers(*[[*TRAIN, *arguments, "--resume"]] * 2) == [0, 0]
    again = capfd.readouterr().err
    assert "epoch 2: loss" in again and "epoch 1: loss" not in again
    assert rec_tag.load("worker0").metrics["accuracy"] > 0.8


SHARING = """
import os, sys
import numpy as np
from rec_tag.training.run import Run

run, worker, encoded = Run(), sys.argv[1][-1], []
os.environ["REC_TAG_CACHE"] = f"cache{worker}"

class Numbers:
    key, dimensions = "numbers", 1

    def encode_all(self, texts):
        encoded.extend(texts)
        return np.array(texts, np.float32)[:, None]

texts = [str(number) for number in range(201)]
run.checkpointed("alone", lambda: {"vectors": run.vectors(Numbers(), texts[:100])})
assert len(encoded) == (100 if worker == "0" else 0)
encoded.clear()
for _ in range(2):  # Only the chief's cache has the first hundred, and then both have all.
    assert run.vectors(Numbers(), texts).ravel().tolist() == list(range(201))
assert encoded == texts[int(worker) :: 2]
run.loop.cluster.wait_for_all()
"""


def test_workers_with_unlike_caches_encode_half_each_and_get_all(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_workers(*[[sys.executable, "-c", SHARING]] * 2) == [0, 0]
