"""Milliseconds for one request through TF Serving's C++ loader: `MODEL TEST`."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from rec_tag.data.read_options import ReadOptions
from rec_tag.export import versions
from rec_tag.export.manifest import Manifest
from rec_tag.tasks import TASKS
from rec_tag.testing.loader import Servable

WARM_UP, REQUESTS = 20, 300


def requests(manifest: Manifest, test: Path) -> dict[str, list[dict[str, Any]]]:
    rows = TASKS[manifest.task].read(test, ReadOptions(), manifest.facts)
    rng, count = np.random.default_rng(0), WARM_UP + REQUESTS
    if manifest.task != "click":
        texts = rng.choice(np.array(rows.documents.joined(), object), count)
        return {"serving_default": [{"text": [text]} for text in texts]}
    ids = rng.choice(rows.items["item"].to_numpy(object), (count, 1, 150))
    return {
        "score_ids": [{"history": row[:, :50], "candidates": row[:, 50:]} for row in ids],
        "recommend": [{"history": row[:, :50]} for row in ids],
    }


def percentiles(servable: Servable, signature: str, inputs: list[dict[str, Any]]) -> list[float]:
    times = []
    for request in inputs:
        started = time.perf_counter()
        servable(signature, **request)
        times.append(time.perf_counter() - started)
    return (1000 * np.percentile(times[WARM_UP:], [50, 99])).tolist()


if __name__ == "__main__":
    folder = versions.resolve(Path(sys.argv[1]))
    servable, by_signature = Servable(folder), requests(Manifest.read(folder), Path(sys.argv[2]))
    found = {name: percentiles(servable, name, each) for name, each in by_signature.items()}
    print(json.dumps({"milliseconds": found}))
