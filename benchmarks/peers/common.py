"""What the peers' scripts share. They run in their own environments, without rec_tag."""

import json
import os
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numpy as np
from rate import median_seconds

CORES = len(os.sched_getaffinity(0))


def main(package: str, train: Callable[..., None], load: Callable[[Path], Callable]) -> None:
    """`load` gives a function from a test file to its number of rows and its predictions."""
    step, data, folder, *options = sys.argv[1:]
    if step == "train":
        train(Path(data), Path(folder, "model"), *options)
        print("\n{}")
        return
    predict = load(Path(folder, "model"))
    seconds, (rows, predicted) = median_seconds(lambda: predict(Path(data)))
    speed = rows / seconds
    np.save(Path(folder, "predicted.npy"), predicted)
    print("\n" + json.dumps({"throughput": speed, "versions": f"{package} {version(package)}"}))
