"""scikit-learn's LinearSVC, one per tag, on tf-idf of word 1-2-grams."""

from collections.abc import Callable
from pathlib import Path

import joblib
import numpy as np
from common import CORES, main
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC
from tagged_text import TOP, new_tfidf, read


def train(data: Path, model: Path) -> None:
    texts, tags = read(data)
    svms = make_pipeline(new_tfidf(), OneVsRestClassifier(LinearSVC(), n_jobs=CORES))
    joblib.dump(svms.fit(texts, MultiLabelBinarizer().fit_transform(tags)), model / "svms")


def load(model: Path) -> Callable:
    svms = joblib.load(model / "svms")

    def predict(data: Path) -> tuple:
        margins = svms.decision_function(read(data)[0])
        return len(margins), np.argsort(-margins, axis=1)[:, :TOP]

    return predict


main("scikit-learn", train, load)
