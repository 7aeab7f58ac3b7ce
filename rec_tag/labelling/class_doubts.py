"""How doubtful each row's class is, by out-of-fold probabilities."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import scipy

from rec_tag.contracts import Context
from rec_tag.metrics.calibration import MIN_PROBABILITY
from rec_tag.tasks.classification.decision import tune_temperature
from rec_tag.tasks.classification.recipe import ClassScorer
from rec_tag.tasks.classification.task import MAX_SCORES
from rec_tag.tasks.documents.contradictions import is_contradicted
from rec_tag.tasks.documents.corpus import Corpus

WRONG_LABEL = "wrong label"
# Two classes that are one swap half of their rows. They are listed from half of that.
MIN_SWAPPED_SHARE, MIN_SWAPPED_ROWS = 0.25, 5


def doubts(
    context: Context, corpus: Corpus, folds: Iterable[tuple[ClassScorer, np.ndarray]]
) -> pd.DataFrame:
    """`audit`'s columns for each row of `corpus`. The score is 1 less its class's probability."""
    given, size = corpus.classes, len(corpus.names)
    best, of_best, of_given = given.copy(), np.ones(len(given)), np.ones(len(given))
    is_tested, temperature = np.zeros(len(given), bool), None
    for scorer, tested in folds:
        shuffled = context.rng("calibration rows").permutation(tested)
        for rows in np.array_split(shuffled, len(tested) * size // MAX_SCORES + 1):
            raw = scorer.score_rows(context, corpus.take(rows))
            temperature = temperature or tune_temperature(raw, given[rows], np.ones(size))
            logits = np.log(np.maximum(raw, MIN_PROBABILITY), dtype=float) / temperature
            scores = scipy.special.softmax(logits, axis=1)
            best[rows], of_best[rows] = scores.argmax(1), scores.max(1)
            of_given[rows], is_tested[rows] = scores[np.arange(len(rows)), given[rows]], True

    is_wrong = is_tested.copy()
    is_wrong[is_tested] = is_contradicted((best == given)[is_tested], of_best[is_tested])
    columns = {
        "problem": np.where(is_wrong, np.array(WRONG_LABEL, object), np.array(None)),
        "detail": [None] * len(given),
        "suggested": np.array(corpus.names, object)[best],
    }
    found = pd.DataFrame(columns, dtype=object).assign(score=1 - of_given)
    found.attrs["confused_classes"] = confused_classes(given, best, corpus.names)
    return found


def confused_classes(
    given: np.ndarray, best: np.ndarray, names: tuple[str, ...]
) -> list[dict[str, Any]]:
    """The pairs that are taken for each other, the worst first.

    `share` is the mean, over the two, of the share of a class's rows that got the other.
    """
    wrong = given != best
    pairs = np.sort(np.column_stack([given, best])[wrong])
    swaps = pd.DataFrame(pairs, columns=["one", "other"]).assign(
        share=0.5 / np.bincount(given)[given[wrong]]
    )
    totals = swaps.groupby(["one", "other"])["share"].agg(["sum", "size"]).reset_index()
    totals = totals[(totals["sum"] >= MIN_SWAPPED_SHARE) & (totals["size"] >= MIN_SWAPPED_ROWS)]
    return [
        {"classes": (names[one], names[other]), "share": share, "rows": rows}
        for one, other, share, rows in totals.sort_values("sum")[::-1].itertuples(index=False)
    ]
