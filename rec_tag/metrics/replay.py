"""Metrics of top-10 lists from the whole catalogue, alone and beside those of impressions."""

import numpy as np

from rec_tag.contracts import Outcome
from rec_tag.metrics.ranking import ndcg

TOP_K = 10
RECALL, NDCG, COVERAGE = ("catalogue_recall@10", "catalogue_ndcg@10", "coverage@10")
NEXT_HIT, NEXT_MRR = "next_hit@10", "next_mrr@10"
METRICS = RECALL, NDCG, NEXT_HIT, NEXT_MRR, COVERAGE


class ReplayOutcome:
    """`lists` and `hits` are [requests, TOP_K]; -1 fills a short list.

    `sizes` are the requests' numbers of relevant items. `available` is the number of items that
    could have been listed for at least one request.
    """

    def __init__(
        self, lists: np.ndarray, hits: np.ndarray, sizes: np.ndarray, available: int
    ) -> None:
        self.by_request = {
            RECALL: hits.sum(axis=1) / sizes,
            NDCG: ndcg(hits, sizes),
        }
        self.coverage = len(np.unique(lists[lists >= 0])) / available

    def __len__(self) -> int:
        return len(self.by_request[RECALL])

    def metrics(self, rows: np.ndarray | None = None) -> dict[str, float]:
        """Coverage is always of all the requests, since a resample would lower it."""
        chosen = slice(None) if rows is None else rows
        means = {name: float(values[chosen].mean()) for name, values in self.by_request.items()}
        return {**means, COVERAGE: self.coverage}


class NextEventOutcome:
    """As `ReplayOutcome`, for the lists from just before events. Each event counts once."""

    def __init__(self, hits: np.ndarray, sizes: np.ndarray) -> None:
        self.sizes = sizes
        self.sums = {NEXT_HIT: hits.sum(axis=1), NEXT_MRR: hits @ (1 / np.arange(1, TOP_K + 1))}

    def __len__(self) -> int:
        return len(self.sizes)

    def metrics(self, rows: np.ndarray | None = None) -> dict[str, float]:
        chosen = slice(None) if rows is None else rows
        events = self.sizes[chosen].sum()
        return {name: float(sums[chosen].sum() / events) for name, sums in self.sums.items()}


class JointOutcome:
    """The metrics of several outcomes, whose rows are of different kinds.

    It has `size` rows, like the outcome that gives the main metric. One with another number of
    rows gets a resample of its own, which depends only on the given one, so tests stay paired.
    """

    def __init__(self, parts: list[Outcome], size: int, settings: dict[str, int]) -> None:
        self.parts, self.size, self.settings = parts, size, settings

    def __len__(self) -> int:
        return self.size

    def metrics(self, rows: np.ndarray | None = None) -> dict[str, float]:
        metrics: dict[str, float] = {}
        for part in self.parts:
            own = rows
            if rows is not None and len(part) != self.size:
                own = np.random.default_rng(rows[:16]).integers(len(part), size=len(part))
            metrics |= part.metrics(own)
        return metrics | self.settings
