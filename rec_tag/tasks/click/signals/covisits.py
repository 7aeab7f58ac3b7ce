"""What other users clicked near the items that this user did."""

from __future__ import annotations

from types import MappingProxyType

import numpy as np
import scipy

from rec_tag import ops
from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue.events import COVISIT_WINDOW, Events
from rec_tag.tasks.click.catalogue.state import NamedArrays, State
from rec_tag.tasks.click.signals.base import Evidence, Features, Request, Signal
from rec_tag.tasks.click.signals.history import log_scores, product
from rec_tag.tasks.click.signals.trending import CLICKS

COVISITS_PER_ITEM = 100
STEP_WEIGHTS = np.float32(0.75) ** np.arange(COVISIT_WINDOW, dtype=np.float32)
CLICKS_PER_MERGE = 1_000_000  # Bounds the pairs that are held before they are pruned.
SEEDS = 15  # A second step starts from so many of the best items of the first.


class Covisits(Signal):
    """Proposes the co-visits of the latest clicks, and the co-visits of those.

    In `covisits` [N, N], two items were clicked near each other, in either order. In `successors`,
    the column was clicked after the row. Each row keeps only its strongest entries.
    """

    name = "co-visits"
    prior = MappingProxyType({"covisits recent": 0.4, "covisits dislikes": -0.2})
    impression_prior = MappingProxyType({"covisits recent": 0.1})
    similarity_prior = MappingProxyType(
        {"covisits last": (0.4, 0.8), "covisits of covisits": (0.4, 0.4)}
    )

    def evidence(self, request: Request) -> Evidence:
        views, clicks = request.recent, request.recent.cells()
        covisits = covisit_cosines(request.state, clicks)
        first = views.one(covisits, "recent")
        second = covisits_of_best(request.state, first)

        def features(rows: tf.Tensor) -> Features:
            successors = covisit_cosines(request.state, clicks, "successors")
            return {
                **views.features("covisits", log_scores(covisits, rows)),
                **views.features("successors", log_scores(successors, rows)),
                "covisits of covisits": log_scores(second, rows),
            }

        return Evidence(features, per_user=[first, second])

    def empty(self, size: int) -> NamedArrays:
        pairs = scipy.sparse.csr_array((size, size), dtype=np.float32)
        return {"covisits": pairs, "successors": pairs}

    def added(self, arrays: NamedArrays, events: Events, until: float) -> NamedArrays:
        covisits, successors = arrays["covisits"], arrays["successors"]
        for start in range(0, len(events.items), CLICKS_PER_MERGE):
            part = slice(start, start + CLICKS_PER_MERGE)
            if (pairs := _pairs(events.previous[part], events.items[part], covisits.shape[0])).nnz:
                covisits = _with_pairs(covisits, pairs + pairs.T)
                successors = _with_pairs(successors, pairs)
        return {"covisits": covisits, "successors": successors}

    def merged(
        self, ours: NamedArrays, live: NamedArrays, clicks: Events, until: float
    ) -> NamedArrays:
        """The pairs come from `live`, as far as `clicks` explain its lead."""
        added = np.bincount(clicks.items, minlength=ours["covisits"].shape[0])

        def with_gains(name: str) -> scipy.sparse.csr_array:
            more = (live[name] - ours[name]).tocoo()
            more.data = np.clip(more.data, 0, added[more.row] + added[more.col])
            return ops.best_of_rows(ours[name] + more, COVISITS_PER_ITEM)

        return {name: with_gains(name) for name in ("covisits", "successors")}


def covisit_cosines(
    variables: State, scores: ops.CooBatch, matrix: str = "covisits"
) -> ops.CooBatch:
    """As `product`, but over the root of both items' clicks, or popular items would lead."""
    clicks = tf.convert_to_tensor(variables["decayed"])[CLICKS, -1]

    def damped(cells: ops.CooBatch) -> ops.CooBatch:
        factors = tf.math.rsqrt(1 + tf.gather(clicks, cells.columns))
        return cells.valued(cells.values * factors[:, None])

    return damped(product(variables, matrix, damped(scores)))


def covisits_of_best(variables: State, scores: ops.CooBatch) -> ops.CooBatch:
    """The co-visits of each user's best items. Both have one value a cell."""
    seeds = ops.CooBatch.listed(*scores.best(SEEDS))
    found = covisit_cosines(variables, seeds.valued(seeds.values[:, None]))
    return found.valued(found.values[:, 0])


def _with_pairs(
    matrix: scipy.sparse.csr_array, pairs: scipy.sparse.csr_array
) -> scipy.sparse.csr_array:
    """The strongest of their sum. Only the rows that change are added and pruned."""
    size, changed = matrix.shape[0], np.flatnonzero(np.diff(pairs.indptr))
    best = ops.best_of_rows(matrix[changed] + pairs[changed], COVISITS_PER_ITEM)
    rows = np.arange(size)
    rows[changed] = size + np.arange(len(changed))
    return scipy.sparse.vstack([matrix, best], "csr")[rows]


def _pairs(previous: np.ndarray, items: np.ndarray, size: int) -> scipy.sparse.csr_array:
    click, step = np.nonzero((previous != PAD) & (previous != items[:, None]))
    places = previous[click, step], items[click].astype(np.int32)
    return scipy.sparse.csr_array((STEP_WEIGHTS[step], places), (size, size))
