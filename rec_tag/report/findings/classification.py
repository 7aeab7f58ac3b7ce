"""Which classes are mistaken for which."""

from typing import Any

import numpy as np
import pandas as pd

from rec_tag.contracts import Service
from rec_tag.metrics.calibration import calibration_error
from rec_tag.report.section import WORST, Section, excerpt
from rec_tag.tasks.documents.corpus import Corpus

MOST_CLASSES = 25


def findings(task: Any, service: Service, data: Corpus) -> list[Section]:
    truth = task.truth(service, data)
    rows = task.predict(service, truth, None).rename(columns={"label": "predicted"})
    rows.insert(1, "true", np.array(truth.names, object)[truth.classes])
    right = rows["true"] == rows["predicted"]
    error = calibration_error(rows["score"].to_numpy(), right.to_numpy())

    worst = rows[~right].nlargest(WORST, "score")
    worst.insert(1, "text", [excerpt(text) for text in truth.take(worst.index).texts])
    return [
        _confusion(rows),
        Section(
            "Worst mistakes",
            f"The wrong answers that it was surest of. Its calibration error is {error:.3f}.",
            worst,
        ),
    ]


def _confusion(rows: pd.DataFrame) -> Section:
    shown = rows["true"].value_counts().index[:MOST_CLASSES]
    counts = pd.crosstab(rows["true"], rows["predicted"]).reindex(shown)
    table = counts.reindex(columns=shown, fill_value=0)
    if (others := counts.sum(axis=1) - table.sum(axis=1)).any():
        table.insert(len(shown), "(others)", others, allow_duplicates=True)
    table.insert(0, "true class", shown, allow_duplicates=True)
    note = f"A row for each true class, up to the {MOST_CLASSES} largest; a column for each answer."
    return Section("Confusion matrix", note, table, shaded=True)
