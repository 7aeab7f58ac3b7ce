"""Two logical CPU devices stand in for two GPUs."""

import subprocess
import sys

import pytest
import tensorflow as tf

import rec_tag
from rec_tag.testing.planted import planted
from rec_tag.training import devices
from rec_tag.training.cluster import find_cluster

# Devices can only be split before TensorFlow's first op, so this needs a process of its own.
ON_TWO_DEVICES = """
import sys
import tensorflow as tf
from rec_tag.cli.main import main
from rec_tag.training import cluster, start

[cpu] = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
both = cluster.Cluster(tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]))
start.find_cluster = lambda: both
options = ["--embeddings=random", "--epochs=4", "--data=rows.csv", "--out=model", *sys.argv[1:]]
raise SystemExit(main(["train", "bilstm", *options]))
"""


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--mixed-precision"]])
def test_a_model_trained_on_two_devices_answers_on_one(tmp_path, flags):
    data = planted("classification")
    data.train.to_csv(tmp_path / "rows.csv", index=False)
    subprocess.run([sys.executable, "-c", ON_TWO_DEVICES, *flags], cwd=tmp_path, check=True)
    model = rec_tag.load(tmp_path / "model")
    assert model.manifest.replicas == 2
    assert model.evaluate(data.test)["accuracy"] > 0.8


@pytest.mark.parametrize(
    ("file", "visible", "warns"),
    [("nvidia0", "0", True), ("nvidia0", "-1", False), ("null", "0", False)],
)
def test_the_device_is_named_and_so_is_a_gpu_that_is_unusable(
    file, visible, warns, tmp_path, monkeypatch, caplog
):
    (tmp_path / file).touch()
    monkeypatch.setattr(devices, "DEVICE_FILES", tmp_path)
    for listing in ("list_physical_devices", "get_visible_devices"):
        monkeypatch.setattr(tf.config, listing, lambda kind: [])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    with caplog.at_level("INFO", "rec_tag"):
        devices.log_devices(find_cluster(), mixed_precision=False)
    assert "Training on the CPU" in caplog.text
    assert ("can't use" in caplog.text) == warns
