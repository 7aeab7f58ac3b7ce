"""The input and output of the tagging peers."""

import json
from pathlib import Path
from typing import Any

import numpy as np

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
