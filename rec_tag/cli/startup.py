"""A quick start for the commands that only run a saved model."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from rec_tag import api
from rec_tag.lazy import tf
from rec_tag.trained.model import Model

# TensorFlow and its text ops import Keras through these, which takes a third of their time.
_KERAS_IMPORTS = ("keras.src.optimizers", "tensorflow_text.python.keras")
SMALL_FILE_BYTES = 16_000


def load_without_keras(folder: str | Path) -> Model:
    """As `rec_tag.load`. A SavedModel needs no Keras, and whatever does imports it later."""
    skipped = [name for name in _KERAS_IMPORTS if name not in sys.modules]
    sys.modules.update({name: ModuleType(name) for name in skipped})
    try:
        return api.load(folder)
    finally:
        for name in skipped:
            del sys.modules[name]


@contextmanager
def optimised_if_large(data: Path) -> Iterator[None]:
    """On a small file, optimising a graph takes longer than running it."""
    is_small = data.is_file() and data.stat().st_size < SMALL_FILE_BYTES
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": is_small})
    try:
        yield
    finally:
        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": False})
