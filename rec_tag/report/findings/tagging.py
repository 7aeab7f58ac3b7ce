"""How a tagger does on rare and frequent tags, and as its threshold moves."""

from typing import Any

import numpy as np
import pandas as pd

from rec_tag.contracts import Service
from rec_tag.metrics.tagging import PrecisionRecallCurve, find_hits
from rec_tag.report.findings.features import feature_sections
from rec_tag.report.findings.thresholds import Answers, threshold_section
from rec_tag.report.section import WORST, Section, drawn, excerpt
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.tagging.task import TagAnswers, TaggingTask

FREQUENCIES = {"never": 0, "1 to 9": 1, "10 to 99": 10, "100 to 999": 100, "1,000 or more": 1000}


def findings(task: TaggingTask, service: Service, data: Corpus | TagAnswers) -> list[Section]:
    """Of labelled rows, or of the answers that validation got for them."""
    truth, ranked, scores, count = task.answers(service, data) if isinstance(data, Corpus) else data
    hits, kept = find_hits(ranked, truth.labels), np.arange(ranked.shape[1]) < count[:, None]
    curve = PrecisionRecallCurve.of(scores, hits, np.diff(truth.labels.indptr))

    def draw(ax: Any) -> None:
        step = max(len(curve.recall) // 2000, 1)
        ax.plot(curve.recall[::step], curve.precision[::step])
        ax.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
        ax.grid(alpha=0.3)

    return [
        threshold_section(Answers(scores, hits, truth.labels.nnz), kept, _rule(service), "tag"),
        *feature_sections(service, "micro-F1"),
        _by_frequency(service, truth, ranked[kept], ranked[kept & hits]),
        Section("Precision against recall", "As the threshold moves.", image=drawn(draw)),
        _worst(truth, ranked, np.where(kept & ~hits, scores, 0)),
    ]


def _rule(service: Service) -> str:
    threshold, best = service.metadata["threshold"], service.metadata.get("best_tag_threshold")
    if threshold is None:
        rule = "The model chooses by itself how many tags a text keeps."
    else:
        rule = f"The model's threshold is {threshold:.3f}."
    if best is not None and best != threshold:
        rule += f" A text's best tag needs a score of {best:.3f}, and without it no tag is kept."
    return rule


def _by_frequency(service: Service, truth: Corpus, kept: np.ndarray, right: np.ndarray) -> Section:
    counts = service.state["counts"].numpy()
    counts = np.pad(counts, (0, len(truth.names) - len(counts)))
    band = np.digitize(counts, list(FREQUENCIES.values())) - 1
    true, given, found = (
        pd.Series(np.bincount(band[tags], minlength=len(FREQUENCIES)))
        for tags in (truth.labels.indices, kept, right)
    )
    table = pd.DataFrame({"rows in training": list(FREQUENCIES), "true": true, "kept": given})
    table = table.assign(precision=found / given, recall=found / true)[true + given > 0]
    return Section("By tag frequency", "Of the tags that the model kept.", table)


def _worst(truth: Corpus, ranked: np.ndarray, wrong: np.ndarray) -> Section:
    rows = np.argsort(-wrong.max(1), kind="stable")[: min(WORST, wrong.any(1).sum())]
    some = truth.take(rows)
    table = {
        "id": some.documents.ids,
        "text": [excerpt(text) for text in some.texts],
        "true tags": [", ".join(tags) for tags in some.documents.labels or ()],
        "wrong tag": [truth.names[tag] for tag in ranked[rows, wrong[rows].argmax(1)]],
        "score": wrong[rows].max(1),
    }
    return Section("Worst mistakes", "The wrong tags that it was surest of.", pd.DataFrame(table))
