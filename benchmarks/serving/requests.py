"""Requests of one row each, drawn from a test set."""

from pathlib import Path
from typing import Any

import numpy as np

from rec_tag.data.read_options import ReadOptions
from rec_tag.export.manifest import Manifest
from rec_tag.tasks import TASKS


def sample_requests(version: Path, test: Path, count: int) -> dict[str, list[dict[str, Any]]]:
    """`count` sets of inputs for each signature. A click request has 50 clicks."""
    manifest, rng = Manifest.read(version), np.random.default_rng(0)
    rows = TASKS[manifest.task].read(test, ReadOptions(), manifest.facts)
    if manifest.task != "click":
        texts = rng.choice(np.array(rows.documents.joined(), object), count)
        return {"serving_default": [{"text": [text]} for text in texts]}
    ids = rng.choice(rows.items["item"].to_numpy(object), (count, 150)).tolist()
    return {
        "score_ids": [{"history": [row[:50]], "candidates": [row[50:]]} for row in ids],
        "recommend": [{"history": [row[:50]]} for row in ids],
    }
