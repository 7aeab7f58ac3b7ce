"""What users with a like history clicked: EASE (Steck 2019), and a low-rank model."""

from __future__ import annotations

from types import MappingProxyType

import numpy as np
import pandas as pd
import scipy

from rec_tag.lazy import sklearn, tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.events import Events
from rec_tag.tasks.click.catalogue.state import NamedArrays
from rec_tag.tasks.click.signals.base import Evidence, Features, Request, Signal
from rec_tag.tasks.click.signals.history import LONG_CLICKS_READ, log_scores, product

MAX_ITEMS = 4000  # The most clicked. The time grows with the cube of their number.
WEIGHTS_PER_ITEM = 100
PENALTY = 100.0
RANK = 64


class Taste(Signal):
    """Proposes what a linear autoencoder of histories adds to this one.

    `ease` [N, N] has the strongest weights of the most clicked items, and `factors` [N, RANK] a
    vector for every item. Only a training fits them.
    """

    name = "taste"
    is_fitted = True
    prior = MappingProxyType({"ease long": 0.2, "ease dislikes": -0.2})
    similarity_prior = MappingProxyType({"ease recent": (0.2, 0.2), "factors recent": (1.0, 1.0)})

    def evidence(self, request: Request) -> Evidence:
        views = request.long
        scores = product(request.state, "ease", views.cells())

        def features(rows: tf.Tensor) -> Features:
            clicked = state.gather(request.state, "factors", views.rows)
            users = tf.math.l2_normalize(tf.matmul(clicked, views.weights, transpose_a=True), 1)
            cosines = state.gather(request.state, "factors", rows) @ users
            return views.features("ease", log_scores(scores, rows)) | views.features(
                "factors", cosines
            )

        return Evidence(features, per_user=[views.one(scores, "long")])

    def empty(self, size: int) -> NamedArrays:
        return {
            "ease": scipy.sparse.csr_array((size, size), dtype=np.float32),
            "factors": np.zeros((size, RANK), np.float32),
        }

    def fitted(self, events: Events, size: int) -> NamedArrays:
        histories = _histories(events, size)
        return {"ease": ease(histories), "factors": factors(histories)}


def factors(histories: scipy.sparse.csr_array) -> np.ndarray:
    """[N, RANK] of unit length: the truncated SVD, with long histories and popular items damped."""
    result = np.zeros((histories.shape[1], RANK), np.float32)
    if not histories.nnz:
        return result
    by_user, by_item = (1 / np.sqrt(histories.sum(axis) + 1) for axis in (1, 0))
    scaled = scipy.sparse.csr_array(histories * by_user[:, None] * by_item, dtype=np.float32)
    _, values, vectors = sklearn.utils.extmath.randomized_svd(
        scaled, RANK, n_iter=4, random_state=0
    )
    result[:, : len(values)] = sklearn.preprocessing.normalize(vectors.T * values)
    return result


def ease(histories: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """[N, N]: the ridge regression of each item on the others."""
    size, users = histories.shape[1], histories.sum(axis=0)
    items = np.argsort(-users, kind="stable")[: min(MAX_ITEMS, np.sum(users > 1))]
    if len(items) < 2:
        return scipy.sparse.csr_array((size, size), dtype=np.float32)
    chosen = histories[:, items]
    gram = (chosen.T @ chosen).toarray()
    gram[np.diag_indices_from(gram)] += PENALTY
    weights = scipy.linalg.inv(gram, overwrite_a=True, check_finite=False, assume_a="pos")
    weights /= -weights.diagonal().copy()
    np.fill_diagonal(weights, 0)

    count = min(WEIGHTS_PER_ITEM, len(items))
    best = np.argpartition(np.abs(weights), -count)[:, -count:]
    places = np.repeat(items, count), items[best].ravel()
    kept = np.take_along_axis(weights, best, axis=1).ravel()
    matrix = scipy.sparse.csr_array((kept, places), (size, size))
    matrix.eliminate_zeros()
    return matrix


def _histories(events: Events, size: int) -> scipy.sparse.csr_array:
    """[stretches, N] of ones. A long history is cut into stretches that a request could read."""
    known = events.users >= 0
    users = pd.Series(events.users[known], dtype=np.int64)
    rows, names = pd.factorize(users * 2**32 + users.groupby(users).cumcount() // LONG_CLICKS_READ)
    ones = np.ones(len(rows), np.float32)
    return scipy.sparse.csr_array((ones, (rows, events.items[known])), (len(names), size))
