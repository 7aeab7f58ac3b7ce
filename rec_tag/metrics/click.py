"""MIND's ranking metrics: computed per impression, then averaged."""

import numpy as np

from rec_tag.metrics.ranking import discounts, ideal_dcg


class ClickOutcome:
    """Labels and scores of impressions laid end to end, with `lengths` candidates each.

    An impression with no click, or only clicks, can't be ranked well or badly and is left out.
    Tied scores get the mean over all their orders, so the input's order earns nothing.
    """

    def __init__(
        self,
        clicked: np.ndarray,
        scores: np.ndarray,
        lengths: np.ndarray,
        sampled_negatives: int = 0,
    ) -> None:
        owner = np.repeat(np.arange(len(lengths)), lengths)
        clicks = np.bincount(owner, clicked, len(lengths)).astype(int)
        rankable = (clicks > 0) & (clicks < lengths)
        self.left_out = int(np.sum(~rankable))
        self.sampled_negatives = sampled_negatives
        clicked, scores = clicked[rankable[owner]], scores[rankable[owner]]
        self.by_impression = _rank_metrics(clicked, scores, lengths[rankable])

        self._owner = np.repeat(np.arange(rankable.sum()), lengths[rankable])
        self._clicked = clicked
        self._level = np.unique(scores, return_inverse=True)[1]

    def __len__(self) -> int:
        return len(self.by_impression["auc"])

    def metrics(self, rows: np.ndarray | None = None) -> dict[str, float]:
        weights = np.ones(len(self)) if rows is None else np.bincount(rows, minlength=len(self))
        metrics = {
            name: float(np.average(values, weights=weights))
            for name, values in self.by_impression.items()
        }
        metrics["auc_pooled"] = self._pooled_auc(weights[self._owner])
        counts = {
            "impressions_left_out": self.left_out,
            "sampled_negatives": self.sampled_negatives,
        }
        return metrics | {name: count for name, count in counts.items() if count}

    def _pooled_auc(self, weights: np.ndarray) -> float:
        clicks = np.bincount(self._level, weights * self._clicked)
        others = np.bincount(self._level, weights * (1 - self._clicked))
        beaten = np.cumsum(others) - others / 2
        return float(clicks @ beaten / (clicks.sum() * others.sum()))


def _rank_metrics(
    clicked: np.ndarray, scores: np.ndarray, lengths: np.ndarray
) -> dict[str, np.ndarray]:
    owner = np.repeat(np.arange(len(lengths)), lengths)
    order = np.lexsort((-scores, owner))
    clicked, scores = clicked[order], scores[order]
    rank = np.arange(1, len(owner) + 1) - (np.cumsum(lengths) - lengths)[owner]
    tie = np.cumsum((rank == 1) | (scores != np.roll(scores, 1))) - 1

    def over_clicks(gain: np.ndarray) -> np.ndarray:
        shared = np.bincount(tie, gain) / np.bincount(tie)
        return np.bincount(owner, clicked * shared[tie], len(lengths))

    clicks = np.bincount(owner, clicked, len(lengths)).astype(int)
    wrong_pairs = over_clicks(rank) - clicks * (clicks + 1) / 2
    metrics = {
        "auc": 1 - wrong_pairs / (clicks * (lengths - clicks)),
        "mrr": over_clicks(1 / rank) / clicks,
    }
    for k in (5, 10):
        ideal = ideal_dcg(k)[np.minimum(clicks, k)]
        metrics[f"ndcg@{k}"] = over_clicks(np.r_[discounts(k), 0][np.minimum(rank - 1, k)]) / ideal
    return metrics
