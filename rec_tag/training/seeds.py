"""Randomness that depends on the run's seed and a name, and never on what ran before."""

import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def generator(seed: int, name: str) -> np.random.Generator:
    """A generator that depends on `seed` and `name` alone."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


@contextmanager
def seeded_layers(seed: int, name: str) -> Iterator[None]:
    """Seed Python's generator within the block: Keras's initializers and dropout draw from it."""
    state = random.getstate()
    random.seed(f"{seed}/{name}")
    try:
        yield
    finally:
        random.setstate(state)
