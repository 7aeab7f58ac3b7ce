"""scikit-learn's LinearSVC as a classifier, on tf-idf of word 1-2-grams."""

from collections.abc import Callable
from pathlib import Path

import joblib
import pandas as pd
from common import main
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from tagged_text import new_tfidf


def train(data: Path, model: Path) -> None:
    rows = pd.read_csv(data, dtype=str, keep_default_na=False)
    svm = make_pipeline(new_tfidf(), LinearSVC()).fit(rows["text"], rows["label"])
    joblib.dump(svm, model / "svm")


def load(model: Path) -> Callable:
    svm = joblib.load(model / "svm")

    def predict(data: Path) -> tuple:
        labels = svm.predict(pd.read_csv(data, dtype=str, keep_default_na=False)["text"])
        return len(labels), labels.astype(str)

    return predict


main("scikit-learn", train, load)
