"""The settings that TF Serving batches a version's requests with, if it is told to batch."""

from pathlib import Path

BATCHING_CONFIG = Path("batching_params.pbtxt")
_SETTINGS = """\
# TF Serving reads this with --enable_batching --enable_per_model_batching_parameters.
max_batch_size { value: 128 }
batch_timeout_micros { value: 1000 }
max_enqueued_batches { value: 100 }
# Serving would pad each row with the first element of its request, which changes click histories.
pad_variable_length_inputs: false
# The parts of a split request can have outputs of different widths, which Serving can't join.
enable_large_batch_splitting { value: false }
"""


def write_batching_config(folder: Path) -> None:
    """Write the settings where Serving looks for them in a version's folder."""
    (folder / BATCHING_CONFIG).write_text(_SETTINGS, "utf-8")
