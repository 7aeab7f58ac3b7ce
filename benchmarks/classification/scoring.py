"""Test figures of classifiers, as JSON."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from benchmarks.results import Result
from benchmarks.scoring import main, score_model
from rec_tag.metrics.calibration import calibration_error
from rec_tag.metrics.classification import ClassificationOutcome


def ours(folder: Path, test: Path) -> Result:
    return score_model(folder, test, _figures)


def peer(folder: Path, train: Path, test: Path) -> Result:
    predicted, truth = np.load(folder / "predicted.npy"), pd.read_csv(test)["label"].astype(str)
    macro_f1 = f1_score(truth, predicted, average="macro")
    return {"metrics": {"accuracy": np.mean(truth == predicted), "macro_f1": macro_f1}}


def _figures(task: Any, service: Any, rows: Any) -> Result:
    truth = task.truth(service, rows)
    probabilities = task.probabilities(service, truth)
    best = probabilities.argmax(1)
    return {
        "metrics": ClassificationOutcome(best, truth.classes, truth.names).metrics(),
        "calibration_error": calibration_error(probabilities.max(1), best == truth.classes),
    }


if __name__ == "__main__":
    main(ours=ours, peer=peer)
