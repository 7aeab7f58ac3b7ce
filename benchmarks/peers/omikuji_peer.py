"""Omikuji with Bonsai's settings, on tf-idf of word 1-2-grams."""

from collections.abc import Callable
from pathlib import Path

import joblib
import omikuji
from common import CORES, main
from tagged_text import TOP, new_tfidf, padded, read


def train(data: Path, model: Path) -> None:
    (texts, tags), tfidf = read(data), new_tfidf()
    matrix = tfidf.fit_transform(texts).tolil()
    with (table := model.with_name("features.txt")).open("w") as file:
        print(*matrix.shape, 1 + max(map(max, tags)), file=file)
        for row, columns, values in zip(tags, matrix.rows, matrix.data, strict=True):
            cells = map("{}:{:.5f}".format, columns, values, strict=True)
            print(",".join(map(str, row)), *cells, file=file)
    settings = omikuji.Model.default_hyper_param()
    settings.cluster_balanced, settings.cluster_k, settings.max_depth = False, 100, 3
    omikuji.Model.train_on_data(str(table), settings, CORES).save(str(model / "trees"))
    joblib.dump(tfidf, model / "tfidf")


def load(model: Path) -> Callable:
    tfidf, trees = joblib.load(model / "tfidf"), omikuji.Model.load(str(model / "trees"))
    trees.densify_weights(0.1)

    def predict(data: Path) -> tuple:
        matrix = tfidf.transform(read(data)[0]).tolil()
        rows = (list(zip(*row, strict=True)) for row in zip(matrix.rows, matrix.data, strict=True))
        best = [[tag for tag, _ in trees.predict(row, top_k=TOP)] for row in rows]
        return len(best), padded(best)

    return predict


main("omikuji", train, load)
