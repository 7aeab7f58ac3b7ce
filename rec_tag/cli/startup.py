"""A quick start for the commands that only run a saved model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rec_tag.lazy import tf

SMALL_FILE_BYTES = 16_000


@contextmanager
def optimised_if_large(data: Path) -> Iterator[None]:
    """On a small file, optimising a graph takes longer than running it."""
    is_small = data.is_file() and data.stat().st_size < SMALL_FILE_BYTES
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": is_small})
    try:
        yield
    finally:
        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": False})
