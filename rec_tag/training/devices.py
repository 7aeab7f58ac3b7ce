"""Telling the user what a run trains on, since a GPU that goes unused is easy to miss."""

import os
from pathlib import Path

import joblib
import tensorflow as tf

from rec_tag.progress import logger
from rec_tag.training.cluster import Cluster

DEVICE_FILES = Path("/dev")  # NVIDIA's driver makes nvidia0, nvidia1 and so on here.


def log_devices(cluster: Cluster, mixed_precision: bool) -> None:
    """Name the devices, and warn of a GPU or an option that will go unused."""
    gpus = [_name(gpu) for gpu in tf.config.get_visible_devices("GPU")]
    cores = joblib.cpu_count()
    here = ", ".join(gpus) or f"the CPU ({cores} {'core' if cores == 1 else 'cores'})"
    replicas = cluster.strategy.num_replicas_in_sync
    together = f", with {replicas} replicas on all hosts" if cluster.has_workers else ""
    logger.info(f"Training on {here}{together}.")
    if _has_unusable_gpu():
        logger.warning(
            "This machine has an NVIDIA GPU that TensorFlow can't use. Install CUDA's libraries "
            "with the `gpu` extra of rec_tag, or set TF_CPP_MIN_LOG_LEVEL=0 to see the cause."
        )
    if mixed_precision and not gpus:
        logger.warning("--mixed-precision needs a GPU, so this run computes in float32.")


def _name(gpu: tf.config.PhysicalDevice) -> str:
    model = tf.config.experimental.get_device_details(gpu).get("device_name", "unknown model")
    return f"{gpu.name.removeprefix('/physical_device:')} ({model})"


def _has_unusable_gpu() -> bool:
    turned_off = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    present = any(DEVICE_FILES.glob("nvidia[0-9]*"))
    return present and not turned_off and not tf.config.list_physical_devices("GPU")
