"""`suggest`: the rows of a pool that are most worth labelling.

The least certain rows are clustered, and each cluster gives the row nearest to its centre (Zhdanov
2019, Diverse mini-batch Active Learning).
"""

from __future__ import annotations

import warnings
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from rec_tag import text
from rec_tag.contracts import Service
from rec_tag.data.documents.documents import Schema
from rec_tag.data.documents.review_files import with_review_columns
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError, OptionError
from rec_tag.labelling.rows import as_given, read_rows, read_texts
from rec_tag.lazy import sklearn, tf
from rec_tag.progress import logger
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.near_copies import near_copy_clusters
from rec_tag.tasks.documents.serving import label_names
from rec_tag.tasks.documents.task import DocumentTask

SHORTLIST = 10  # Rows for each one that is picked.
FIRST_SHORTLIST = 100  # The same for a model that has seen no label. They are drawn at random.
MAX_CLUSTERS = 200  # At a time, so that the work grows linearly with the count.
LABELS, DIMENSIONS = 20, 256  # A row is described by its best labels, and by its words.


class Guesses(NamedTuple):
    labels: np.ndarray  # [N, K] label numbers, best first. -1 fills a row that has fewer.
    scores: np.ndarray  # [N, K]
    doubt: np.ndarray  # [N], from 0 to 1.
    kept: np.ndarray  # [N]: how many of `labels` are the guess.


def suggest(
    task: DocumentTask, service: Service, pool: Any, count: int, exclude: Any, options: ReadOptions
) -> pd.DataFrame:
    """See `TextModel.suggest`."""
    if not isinstance(count, Integral) or count < 1:
        raise OptionError(f"--count can't be {count!r}. It should be a whole number, 1 or more.")
    schema = Schema.from_metadata(service.metadata["layout"])
    table = read_rows(pool, options, schema)
    corpus = read_texts(table, options, schema)
    done = (
        corpus.take(np.empty(0, int)) if exclude is None else read_texts(exclude, options, schema)
    )
    is_new = ~pd.Series(corpus.duplicates).duplicated().to_numpy()
    is_new &= ~np.isin(corpus.duplicates, done.duplicates)
    is_new &= ~text.is_blank(tf.constant(corpus.contents, tf.string)).numpy()
    if not is_new.any():
        raise DataError(f"{table.name} has no text that is left to label.")
    corpus = corpus.take(is_new)

    guesses = _guesses(task, service, corpus)
    if service.metadata.get("names_only"):  # Its doubts say little, so the pool is covered first.
        order, size = np.random.default_rng(0).permutation(len(corpus)), FIRST_SHORTLIST * count
    else:
        order, size = np.argsort(-guesses.doubt, kind="stable"), SHORTLIST * count
    # In a small pool, so long a shortlist would have the certain rows too.
    size = min(size, max(count, len(corpus) // 2))
    rows = _without_copies(corpus.texts, order, done.texts, size)
    rows = rows[varied(corpus.texts[rows], guesses.labels[rows], guesses.scores[rows], count)]
    rows = rows[np.argsort(-guesses.doubt[rows], kind="stable")]
    if len(rows) < count:
        logger.info(f"{table.name} has only {len(rows):,} different texts that are left to label.")

    names = np.array(label_names(service), object)
    guessed = [names[guesses.labels[row, : guesses.kept[row]]].tolist() for row in rows]
    suggested = guessed if task.multi_label else [name for [name] in guessed]
    ours = {
        "suggested": pd.Series(suggested, dtype=object),
        "score": guesses.scores[rows, 0].astype(float),
    }
    return with_review_columns(as_given(pool, table).iloc[np.flatnonzero(is_new)[rows]], ours)


def varied(texts: np.ndarray, labels: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """The places of up to `count` rows that stand for all of these, by k-means."""
    if len(texts) <= count:
        return np.arange(len(texts))
    points, chosen = _points(texts, labels, scores), []
    parts = -(-count // MAX_CLUSTERS)
    by_label = np.array_split(np.argsort(labels[:, 0], kind="stable"), parts)
    for rows, picks in zip(by_label, np.array_split(np.arange(count), parts), strict=True):
        clusters = sklearn.cluster.KMeans(len(picks), n_init=1, max_iter=20, random_state=0)
        with warnings.catch_warnings(action="ignore"):  # Rows that look alike may share a centre.
            distances = clusters.fit_transform(points[rows])
        chosen.append(rows[scipy.optimize.linear_sum_assignment(distances)[0]])
    return np.concatenate(chosen)


def _points(texts: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """[N, DIMENSIONS]: a random projection of the rows' words and of the roots of their scores."""
    _, words = text.BagOfTerms.fit(texts, text.Terms(ngrams=(1, 1), max_terms=20_000))
    rows, places = np.nonzero(labels >= 0)
    used, columns = np.unique(labels[rows, places], return_inverse=True)
    cells = np.sqrt(scores[rows, places]), (rows, columns)
    answers = scipy.sparse.csr_array(cells, (len(texts), len(used) + 1))
    both = scipy.sparse.hstack([words, sklearn.preprocessing.normalize(answers)], "csr")
    return both @ np.random.default_rng(0).standard_normal((both.shape[1], DIMENSIONS), np.float32)


def _guesses(task: DocumentTask, service: Service, corpus: Corpus) -> Guesses:
    labels, scores, kept = task.best_labels(service, corpus, LABELS)
    if not task.multi_label:
        return Guesses(labels, scores, 1 - (scores[:, 0] - scores[:, 1]), np.ones(len(corpus), int))
    # The variance of the row's tags, over about as many as it has.
    doubt = (scores * (1 - scores)).sum(1) / (scores.sum(1) + 1)
    return Guesses(labels, scores, doubt, kept)


def _without_copies(
    texts: np.ndarray, order: np.ndarray, done: np.ndarray, size: int
) -> np.ndarray:
    """The first `size` rows of `order` that are near-copies of no earlier one, or of `done`."""
    searched = size
    while True:
        searched *= 2
        centres = near_copy_clusters(np.concatenate([done, texts[order[:searched]]]))
        rows = order[:searched][~pd.Series(centres).duplicated().to_numpy()[len(done) :]]
        if len(rows) >= size or searched >= len(order):
            return rows[:size]
