"""A saved text model on a local Spark with two workers, from Parquet to Parquet.

The texts are the test file's, repeated, each with its row number added so that no two are equal.
"""

import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from pyspark.sql import SparkSession

import rec_tag.spark
from rec_tag.data.read_options import ReadOptions
from rec_tag.export import versions
from rec_tag.export.manifest import Manifest
from rec_tag.tasks import TASKS

SIZES = (100_000, 1_000_000)
ROWS_PER_FILE = 50_000


def write_texts(texts: pd.DataFrame, rows: int, folder: Path) -> None:
    folder.mkdir()
    for start in range(0, rows, ROWS_PER_FILE):
        numbers = np.arange(start, start + ROWS_PER_FILE)
        part = texts.iloc[numbers % len(texts)].reset_index(drop=True)
        part.iloc[:, -1] += " " + pd.Series(numbers).astype(str)
        part.assign(row=numbers).to_parquet(folder / f"{start}.parquet")


def peak_gigabytes(program: str) -> float:
    """The highest peak memory so far among the child processes that run `program`."""
    children = (child for child in psutil.Process().children(True) if program in child.name())
    statuses = (Path(f"/proc/{child.pid}/status").read_text() for child in children)
    return (
        max(int(kb) for status in statuses for kb in re.findall(r"VmHWM:\s*(\d+)", status)) / 2**20
    )


def main(model: Path, test: Path) -> None:
    manifest = Manifest.read(versions.resolve(model))
    texts = TASKS[manifest.task].read(test, ReadOptions(), manifest.facts).documents.texts
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false"}
    session, runs = SparkSession.builder.master("local[2]").config(map=settings), []
    with tempfile.TemporaryDirectory() as scratch, session.getOrCreate() as spark:
        for rows in SIZES:
            source, target = (f"{scratch}/{name}-{rows}" for name in ("texts", "scored"))
            write_texts(texts, rows, Path(source))
            started = time.perf_counter()
            rec_tag.spark.predict(spark.read.parquet(source), model).write.parquet(target)
            seconds = time.perf_counter() - started
            peaks = {"worker": peak_gigabytes("python"), "jvm": peak_gigabytes("java")}
            runs.append({"rows": spark.read.parquet(target).count(), "seconds": seconds, **peaks})
    print(json.dumps({"runs": runs}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
