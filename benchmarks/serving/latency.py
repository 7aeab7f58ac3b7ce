"""Milliseconds for one request through TF Serving's C++ loader: `MODEL TEST`."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.serving.requests import sample_requests
from rec_tag.export import versions
from rec_tag.testing.loader import Servable

WARM_UP, REQUESTS = 20, 300


def percentiles(servable: Servable, signature: str, inputs: list[dict[str, Any]]) -> list[float]:
    times = []
    for request in inputs:
        started = time.perf_counter()
        servable(signature, **request)
        times.append(time.perf_counter() - started)
    return (1000 * np.percentile(times[WARM_UP:], [50, 99])).tolist()


if __name__ == "__main__":
    folder = versions.resolve(Path(sys.argv[1]))
    by_signature = sample_requests(folder, Path(sys.argv[2]), WARM_UP + REQUESTS)
    servable = Servable(folder)
    found = {name: percentiles(servable, name, each) for name, each in by_signature.items()}
    print(json.dumps({"milliseconds": found}))
