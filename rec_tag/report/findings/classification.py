"""Which classes are mistaken for which."""

import numpy as np
import pandas as pd

from rec_tag.metrics.calibration import calibration_error
from rec_tag.metrics.classification import ClassificationOutcome
from rec_tag.report.findings.features import feature_sections
from rec_tag.report.findings.thresholds import Answers, threshold_section
from rec_tag.report.section import WORST, Section, excerpt
from rec_tag.tasks.classification.task import ClassAnswers, ClassificationTask, ClassService
from rec_tag.tasks.documents.corpus import Corpus

MOST_CLASSES = 25  # In the confusion matrix.
MOST_PAIRS = 20


def findings(
    task: ClassificationTask, service: ClassService, data: Corpus | ClassAnswers
) -> list[Section]:
    """Of labelled rows, or of the answers that validation got for them."""
    truth, predicted, best, scores = (
        task.answers(service, data) if isinstance(data, Corpus) else data
    )
    names = np.array([*truth.names, None], object)  # NO_CLASS picks the last.
    columns = {"id": truth.documents.ids, "true": names[truth.classes]}
    rows = pd.DataFrame(columns | {"predicted": names[predicted], "score": scores})
    outcome = ClassificationOutcome(predicted, truth.classes, truth.names)
    answered = rows.dropna(subset="predicted")
    right = answered["true"] == answered["predicted"]
    error = calibration_error(answered["score"].to_numpy(), right.to_numpy())

    worst = answered[~right].nlargest(WORST, "score")
    worst.insert(1, "text", [excerpt(text) for text in truth.take(worst.index).texts])
    return [
        _threshold(service, rows, pd.Series(names[best])),
        *feature_sections(service, "accuracy"),
        Section(
            "Every class",
            "The weakest come first. A text that got no class lowers its true class's recall.",
            outcome.by_class().reset_index(),
        ),
        Section(
            "Most confused pairs",
            "How many rows of a true class got a certain wrong class.",
            outcome.confused_pairs()[:MOST_PAIRS],
        ),
        _confusion(rows.fillna({"predicted": ""})),
        Section(
            "Worst mistakes",
            f"The wrong answers that it was surest of. Its calibration error is {error:.3f}.",
            worst,
        ),
    ]


def _threshold(service: ClassService, rows: pd.DataFrame, best: pd.Series) -> Section:
    scores, right = rows["score"].where(best.notna(), 0), best == rows["true"]
    answers = Answers(scores.to_numpy()[:, None], right.to_numpy()[:, None], len(rows))
    rule = "The model has no threshold, so it answers every text that isn't blank."
    if threshold := service.metadata.get("threshold"):
        rule = f"The model's threshold is {threshold:.3f}: below that probability it abstains."
    return threshold_section(answers, rows[["predicted"]].notna().to_numpy(), rule, "class")


def _confusion(rows: pd.DataFrame) -> Section:
    shown = rows["true"].value_counts().index[:MOST_CLASSES]
    counts = pd.crosstab(rows["true"], rows["predicted"]).reindex(shown)
    table = counts.reindex(columns=shown, fill_value=0)
    if (others := counts.sum(axis=1) - table.sum(axis=1)).any():
        table.insert(len(shown), "(other or none)", others, allow_duplicates=True)
    table.insert(0, "true class", shown, allow_duplicates=True)
    note = f"A row for each true class, up to the {MOST_CLASSES} largest; a column for each answer."
    return Section("Confusion matrix", note, table, shaded=True)
