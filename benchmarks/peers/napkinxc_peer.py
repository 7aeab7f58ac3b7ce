"""napkinXC's probabilistic label trees, `TREES` of them, on tf-idf of word 1-2-grams."""

from collections.abc import Callable
from pathlib import Path

import joblib
from common import CORES, main
from napkinxc.models import PLT
from tagged_text import TOP, new_tfidf, padded, read


def train(data: Path, model: Path, trees: str) -> None:
    (texts, tags), tfidf = read(data), new_tfidf()
    PLT(str(model / "trees"), ensemble=int(trees), threads=CORES, seed=0).fit(
        tfidf.fit_transform(texts), tags
    )
    joblib.dump((tfidf, int(trees)), model / "tfidf")


def load(model: Path) -> Callable:
    tfidf, count = joblib.load(model / "tfidf")
    trees = PLT(str(model / "trees"), ensemble=count, threads=CORES)
    trees.load()

    def predict(data: Path) -> tuple:
        best = trees.predict(tfidf.transform(read(data)[0]), top_k=TOP)
        return len(best), padded(best)

    return predict


main("napkinxc", train, load)
