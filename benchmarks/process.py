"""Measuring a whole process."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple


class Finished(NamedTuple):
    seconds: float
    gigabytes: float  # Its peak memory.
    result: Any  # The last line that it printed, which is JSON.


def measure(*command: str | Path) -> Finished:
    """With a cold vector cache, and from a small parent: a child inherits its parent's peak."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"REC_TAG_CACHE": cache}
        output = subprocess.check_output([sys.executable, __file__, *command], env=environment)
    result, cost = map(json.loads, output.splitlines()[-2:])
    return Finished(*cost, result)


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 2**20


if __name__ == "__main__":
    started = time.perf_counter()
    subprocess.run(sys.argv[1:], check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    print(json.dumps([time.perf_counter() - started, peak]))
