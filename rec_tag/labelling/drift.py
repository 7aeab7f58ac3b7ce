"""`drift`: whether new texts are still like those that a model was validated on.

A change counts if it is beyond both the noise of the two samples and a size that does no harm.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import pandas as pd

from rec_tag import text
from rec_tag.contracts import Service
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError, OptionError
from rec_tag.lazy import tf
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.serving import label_names
from rec_tag.tasks.documents.summary import (
    Answers,
    Mean,
    ValidationSummary,
    summarise,
    unknown_shares,
)
from rec_tag.tasks.documents.task import DocumentTask

STANDARD_ERRORS = 2.33  # One-sided, at the 1% level.
# The changes that do no harm. That of the labels is the share of the rows that have moved.
HARMLESS = {"confidence": 0.01, "unknown_words": 0.05, "label_shares": 0.15}
MIN_TEXTS, MAX_TEXTS = 20, 20_000  # More would not narrow the validation rows' own noise.
MIN_GAP = 0.25
SHOWN_LABELS, DRAWS = 5, 200


def drift(
    task: DocumentTask, service: Service, source: Any, options: ReadOptions
) -> dict[str, Any]:
    """See `TextModel.drift`."""
    if (before := service.metadata.get("validation")) is None:
        raise OptionError(
            "This model has no summary of validation rows to compare with: nothing validated it, "
            "or an earlier release saved it. Train it again on labelled data."
        )
    corpus = _sample(task, service, source, options)
    answers = Answers(*task.best_labels(service, corpus, service.metadata.get("max_tags", 1)))
    unknown = unknown_shares(corpus.texts, before["known_words"])
    now = summarise(answers, label_names(service), unknown, task.multi_label)
    changes = {
        "confidence": _moved_mean(before["confidence"], now["confidence"], "confidence", -1),
        "unknown_words": _moved_mean(
            before["unknown_words"], now["unknown_words"], "unknown_words", 1
        ),
        "label_shares": _moved_shares(before["labels"], now["labels"]),
    }
    changed = [name for name, change in changes.items() if change["drifted"]]
    metric = "precision" if task.multi_label else "accuracy"
    return {
        "drifted": bool(changed),
        "changed": changed,
        "rows": len(corpus),
        f"estimated_{metric}": estimated_quality(before, now["promised"]),
        f"validation_{metric}": before["quality"],
        **changes,
    }


def estimated_quality(before: ValidationSummary, now: Mean) -> float | None:
    """None if no text got a tag, so that there is no precision.

    A calibrated model's quality moves as its scores do. But on texts of a new kind it scores as on
    its mistakes, so a fall is read as more of those: the adjusted count of Forman (2008). That
    would magnify noise too, so it applies as far as the fall is beyond noise.
    """
    if not now["rows"]:
        return None
    change = now["mean"] - before["promised"]["mean"]
    if change < 0:
        trust = max(1 - (_standard_error(before["promised"], now) / change) ** 2, 0)
        change *= 1 + trust * (1 / np.clip(before["gap"], MIN_GAP, 1) - 1)
    return round(float(np.clip(before["quality"] + change, 0, 1)), 4)


def _sample(task: DocumentTask, service: Service, source: Any, options: ReadOptions) -> Corpus:
    """Up to MAX_TEXTS texts that aren't blank, drawn evenly from a file of any size."""
    rng, kept, keys = np.random.default_rng(0), None, np.empty(0)
    for part in task.read_in_parts(service, source, options):
        rows = part.documents.take(~text.is_blank(tf.constant(part.contents, tf.string)).numpy())
        keys = np.append(keys, rng.random(len(rows)))
        chosen = np.sort(np.argsort(keys)[:MAX_TEXTS])
        kept, keys = (rows if kept is None else kept.concat(rows)).take(chosen), keys[chosen]
    if kept is None or len(kept) < MIN_TEXTS:
        raise DataError(f"drift needs at least {MIN_TEXTS} texts, and the data has {len(keys)}.")
    return Corpus(kept)


def _standard_error(before: Mean, now: Mean) -> float:
    """A small sample may seem more even than it is, so both take the larger deviation."""
    deviation = max(before["deviation"], now["deviation"])
    return deviation * math.sqrt(1 / max(before["rows"], 1) + 1 / now["rows"])


def _moved_mean(before: Mean, now: Mean, name: str, worse: int) -> dict[str, Any]:
    """`worse` is the sign of a change for the worse."""
    least = worse * (now["mean"] - before["mean"]) - STANDARD_ERRORS * _standard_error(before, now)
    return {"drifted": least > HARMLESS[name], "validation": before["mean"], "now": now["mean"]}


def _moved_shares(before: dict[str, int], now: dict[str, int]) -> dict[str, Any]:
    """The total variation distance, less what two samples of one population would show."""
    counts = pd.DataFrame({"validation": before, "now": now}).fillna(0)
    shares, rng = counts / counts.sum(), np.random.default_rng(0)
    pooled = counts.sum(axis=1) / counts.sum(axis=None)
    one, other = (rng.multinomial(int(rows), pooled, DRAWS) / rows for rows in counts.sum())
    noise = np.abs(one - other).sum(1) / 2
    moves = (shares["now"] - shares["validation"]).abs()
    moved = max(float(moves.sum() / 2 - noise.mean()), 0.0)
    largest = shares.loc[moves.nlargest(SHOWN_LABELS).index].round(4)
    return {
        "drifted": bool(moved - STANDARD_ERRORS * noise.std() > HARMLESS["label_shares"]),
        "moved": round(moved, 4),
        "largest": [
            {"label": label or None, **row} for label, row in largest.to_dict("index").items()
        ],
    }
