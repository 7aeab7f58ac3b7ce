"""What the peers' scripts share. They run in their own environments, without rec_tag."""

import json
import os
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

CORES = len(os.sched_getaffinity(0))
TOP = 5


def read(path: Path) -> tuple[list[str], list[list[int]]]:
    with path.open(encoding="utf-8") as lines:
        rows = list(map(json.loads, lines))
    return [row["text"] for row in rows], [row["tags"] for row in rows]


def new_tfidf() -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True, dtype=np.float32)


def padded(rows: list[list[int]]) -> np.ndarray:
    return np.array([[*row, *[-1] * TOP][:TOP] for row in rows])


def main(package: str, train: Callable[..., None], load: Callable[[Path], Callable]) -> None:
    """`load` gives a function from a test file to its number of rows and its predictions."""
    step, data, folder, *options = sys.argv[1:]
    if step == "train":
        train(Path(data), Path(folder, "model"), *options)
        print("\n{}")
        return
    predict = load(Path(folder, "model"))
    started = time.perf_counter()
    rows, predicted = predict(Path(data))
    speed = rows / (time.perf_counter() - started)
    np.save(Path(folder, "predicted.npy"), predicted)
    print("\n" + json.dumps({"throughput": speed, "versions": f"{package} {version(package)}"}))
