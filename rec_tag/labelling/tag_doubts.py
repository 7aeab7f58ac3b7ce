"""Which tags a row lacks, and which it should not have, by out-of-fold rankings."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd
import scipy

from rec_tag.contracts import Context
from rec_tag.metrics.tagging import find_hits
from rec_tag.ops.logistic import fit_logits, logistic_loss
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.tagging.recipe import TagScorer

MISSING_TAG, WRONG_TAG = "missing tag", "wrong tag"
CANDIDATES = 10  # Of each row. A tag that ranks lower counts as improbable.
MIN_DOUBT = 0.7  # From here a tag is added to the suggestion, or taken out of it.
UNSEEN_ROWS = 5  # Beside a tag's own rows, so that a rare tag is seldom called wrong.


def doubts(
    context: Context, corpus: Corpus, folds: Iterable[tuple[TagScorer, np.ndarray]]
) -> pd.DataFrame:
    """`audit`'s columns for each row of `corpus`. A row's score is that of its worst tag."""
    k = min(CANDIDATES, len(corpus.names))
    tags, scores = np.full((len(corpus), k), -1), np.zeros((len(corpus), k))
    for scorer, rows in folds:
        tags[rows], scores[rows], _ = scorer.rank_rows(context, corpus.take(rows), k)
    return judged(tags, scores, corpus.labels, corpus.names)


def judged(
    tags: np.ndarray, scores: np.ndarray, labels: scipy.sparse.csr_array, names: tuple[str, ...]
) -> pd.DataFrame:
    """From each row's best `tags` and their `scores`, [N, K], and the tags that it has."""
    is_given = find_hits(tags, labels).astype(bool)
    chances = _chances(tags, scores, is_given, np.diff(labels.indptr))
    rows, places = np.nonzero((tags >= 0) & ~is_given)
    missing = {"row": rows, "tag": tags[rows, places], "score": chances[rows, places]}

    # Many right tags can't be told from a text, so a low chance counts only as far as the tag's
    # other rows have high ones.
    rows, given = labels.nonzero()
    own = (chances[rows] * (tags[rows] == given[:, None])).sum(1)
    usual = (np.bincount(given, own)[given] - own) / (np.bincount(given)[given] - 1 + UNSEEN_ROWS)
    is_ranked = (tags[rows] >= 0).any(1)
    wrong = {"row": rows, "tag": given, "score": np.maximum(usual - own, 0) * is_ranked}

    kinds = {MISSING_TAG: missing, WRONG_TAG: wrong}
    found = pd.concat(pd.DataFrame(each).assign(problem=kind) for kind, each in kinds.items())
    found = found.sort_values("score", ascending=False, kind="stable")
    suggested = [[names[tag] for tag in row] for row in labels.tolil().rows]
    problems: list[str | None] = [None] * len(tags)
    details = problems.copy()
    for row, tag, _, problem in found[found["score"] >= MIN_DOUBT].itertuples(index=False):
        (suggested[row].append if problem == MISSING_TAG else suggested[row].remove)(names[tag])
        if problems[row] is None:
            problems[row], details[row] = problem, names[tag]
    worst = found.groupby("row")["score"].max().reindex(range(len(tags)), fill_value=0.0)
    columns = {"problem": problems, "detail": details, "suggested": suggested}
    return pd.DataFrame(columns, dtype=object).assign(score=worst)


def _chances(
    tags: np.ndarray, scores: np.ndarray, is_given: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """[N, K]: the probability that a row has each tag, given its score and the row's other tags.

    People who have given several tags, or one that fits as well, often stop there.
    """
    is_ranked, fitting = tags >= 0, scores * is_given
    logits = scipy.special.logit(np.clip(scores, 1e-4, 1 - 1e-4))
    others = sizes[:, None] - is_given
    columns = logits, np.ones_like(logits), others, fitting.sum(1, keepdims=True) - fitting
    features = np.stack(columns, axis=-1, dtype=float)
    weights = fit_logits(
        features[is_ranked],
        logistic_loss(is_given[is_ranked]),
        penalty=10,
        prior=np.array([1.0, 0, 0, 0]),
    )
    return scipy.special.expit(features @ weights) * is_ranked
