"""Two logical CPU devices stand in for two GPUs."""

import subprocess
import sys

import pytest

import rec_tag
from rec_tag.testing.planted import planted

# Devices can only be split before TensorFlow's first op, so this needs a process of its own.
ON_TWO_DEVICES = """
import tensorflow as tf
from rec_tag.cli.main import main
from rec_tag.training import cluster, start

[cpu] = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
both = cluster.Cluster(tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]))
start.find_cluster = lambda: both
raise SystemExit(main(["train", "bilstm", "--embeddings=random", "--data=rows.csv", "--out=model"]))
"""


@pytest.mark.slow
def test_a_model_trained_on_two_devices_answers_on_one(tmp_path):
    data = planted("classification")
    data.train.to_csv(tmp_path / "rows.csv", index=False)
    subprocess.run([sys.executable, "-c", ON_TWO_DEVICES], cwd=tmp_path, check=True)
    model = rec_tag.load(tmp_path / "model")
    assert model.manifest.replicas == 2
    assert model.evaluate(data.test)["accuracy"] > 0.8
