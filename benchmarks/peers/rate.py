"""How every model's speed is timed, ours and the peers'."""

from collections.abc import Callable
from statistics import median
from time import perf_counter
from typing import Any

RUNS, ENOUGH_SECONDS = 3, 10


def median_seconds(call: Callable[[], Any]) -> tuple[float, Any]:
    """The median of three runs, or of fewer if they are slow, and what the last one gave."""
    seconds: list[float] = []
    while len(seconds) < RUNS and sum(seconds) < ENOUGH_SECONDS:
        started = perf_counter()
        result = call()
        seconds.append(perf_counter() - started)
    return median(seconds), result
