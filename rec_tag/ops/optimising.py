"""Skipping TensorFlow's graph optimiser, where it would take longer than the graph's few runs."""

from collections.abc import Iterator
from contextlib import contextmanager

from rec_tag.lazy import tf


@contextmanager
def unoptimised() -> Iterator[None]:
    """Functions run as they were traced. After the block, they are optimised at their next call."""
    before = tf.config.optimizer.get_experimental_options().get("disable_meta_optimizer", False)
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    try:
        yield
    finally:
        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": before})
