"""Metrics of ranked tags, and the precision-recall curve on which a threshold is chosen."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rec_tag.metrics.ranking import ndcg

if TYPE_CHECKING:
    from scipy.sparse import csr_array

CUTOFFS = (1, 3, 5)
DEPTH = max(CUTOFFS)
_OF_SETS = ("set_precision", "set_recall", "set_f1")
_OF_RANKS = ("precision", "recall", "ndcg", "psp")
_OF_PAIRS = ("micro_precision", "micro_recall", "micro_f1", "macro_f1")
METRICS = (
    *(f"{name}@{k}" for k in CUTOFFS for name in (*_OF_RANKS, *_OF_SETS)),
    *_OF_SETS,
    *_OF_PAIRS,
)
UNTAGGED_ROWS = "untagged_rows"  # A count, which is given only where there are any.


def inverse_propensities(counts: np.ndarray, documents: int) -> np.ndarray:
    """A weight per tag, from its count in training: Jain et al. 2016, with their A and B."""
    a, b = 0.55, 1.5
    return 1 + max(np.log(documents) - 1, 0) * (b + 1) ** a * (counts + b) ** -a


def find_hits(ranked: np.ndarray, truth: csr_array) -> np.ndarray:
    """[N, K]: whether each ranked tag is true of its row. -1 stands for no tag."""
    rows, width = np.arange(len(ranked)), truth.shape[1]
    true_pairs = np.repeat(rows, np.diff(truth.indptr)) * width + truth.indices
    return np.isin(rows[:, None] * width + ranked, true_pairs, kind="sort") & (ranked >= 0)


@dataclass(frozen=True)
class TaggingOutcome:
    """A tag that is kept for a row with no true tag is an error in every metric of kept tags.

    Such a row has no right order, so the metrics of the ranking leave it out.
    """

    ranked: np.ndarray  # [N, K] tags
    truth: csr_array  # [N, tags]
    hits: np.ndarray  # [N, K], K >= DEPTH
    kept: np.ndarray  # [N]: how many of the ranked tags the model chose to keep.
    sizes: np.ndarray  # [N]: how many tags are true.
    gains: np.ndarray  # [N, DEPTH]: the weights of the hits.
    best_gains: np.ndarray  # [N, DEPTH]: those of the rarest true tags.

    @classmethod
    def of(
        cls, ranked: np.ndarray, kept: np.ndarray, truth: csr_array, weights: np.ndarray
    ) -> TaggingOutcome:
        """`ranked` [N, K] and `weights` refer to the columns of `truth`."""
        missing = max(DEPTH - ranked.shape[1], 0)
        ranked = np.pad(ranked, [(0, 0), (0, missing)], constant_values=-1)
        hits = find_hits(ranked, truth)
        gains = hits[:, :DEPTH] * weights[ranked[:, :DEPTH]]
        return cls(
            ranked, truth, hits, kept, np.diff(truth.indptr), gains, _best_gains(truth, weights)
        )

    def __len__(self) -> int:
        return len(self.hits)

    def metrics(self, rows: np.ndarray | None = None) -> dict[str, float]:
        rows = np.arange(len(self)) if rows is None else rows
        hits, kept, sizes = self.hits[rows], self.kept[rows], self.sizes[rows]
        tagged = sizes > 0
        found = {}
        for k in CUTOFFS:
            top = hits[tagged, :k]
            found[f"precision@{k}"] = _mean(top.sum(1) / k)
            found[f"recall@{k}"] = _mean(top.sum(1) / sizes[tagged])
            found[f"ndcg@{k}"] = _mean(ndcg(top, sizes[tagged]))
            found[f"psp@{k}"] = _ratio(self.gains[rows, :k].sum(), self.best_gains[rows, :k].sum())
            found |= _set_metrics(hits[:, :k], np.minimum(kept, k), sizes, f"@{k}")
        found |= _set_metrics(hits, kept, sizes, "") | self._pair_metrics(rows)
        return found if self.sizes.all() else found | {UNTAGGED_ROWS: int((~tagged).sum())}

    def _pair_metrics(self, rows: np.ndarray) -> dict[str, float]:
        """Macro-F1 is the mean over the tags that are true of some row, or kept for one."""
        ranked = self.ranked[rows]
        is_kept = (np.arange(ranked.shape[1]) < self.kept[rows, None]) & (ranked >= 0)
        right, kept, true = (
            np.bincount(tags, minlength=self.truth.shape[1])
            for tags in (
                ranked[is_kept & self.hits[rows]],
                ranked[is_kept],
                self.truth[rows].indices,
            )
        )
        both = kept + true
        return {
            "micro_precision": _ratio(right.sum(), kept.sum()),
            "micro_recall": _ratio(right.sum(), true.sum()),
            "micro_f1": _ratio(2 * right.sum(), both.sum()),
            "macro_f1": _mean(2 * right[both > 0] / both[both > 0]),
        }


@dataclass(frozen=True)
class PrecisionRecallCurve:
    """What each distinct threshold would give, from the highest down. Scores at it are kept."""

    thresholds: np.ndarray
    precision: np.ndarray  # `set_precision`
    pooled_precision: np.ndarray  # All right tags over all kept tags.
    recall: np.ndarray

    @classmethod
    def of(
        cls, scores: np.ndarray, hits: np.ndarray, sizes: np.ndarray, keep_best: bool = False
    ) -> PrecisionRecallCurve:
        """`scores` [N, K] fall along each row, and `sizes` [N] count its true tags.

        With `keep_best`, a row that has true tags keeps its first tag at any threshold.
        """
        places = np.broadcast_to(np.arange(scores.shape[1]), scores.shape)
        above_all = np.nextafter(np.float32(scores.max()), np.float32(np.inf))
        scores = np.where(
            (places == 0) & (sizes[:, None] > 0) & keep_best, above_all, scores
        ).ravel()
        order = np.argsort(-scores, kind="stable")
        scores = scores[order].astype(np.float64)
        last_of_tie = np.flatnonzero(np.diff(scores, append=-np.inf))

        def total(steps: np.ndarray) -> np.ndarray:
            return steps.ravel()[order].cumsum()[last_of_tie]

        precision_steps = np.diff(hits.cumsum(1) / (places + 1), axis=1, prepend=0)
        levels = scores[last_of_tie]
        return cls(
            thresholds=(levels + np.append(levels[1:], levels[-1])) / 2,
            precision=total(precision_steps) / total(places == 0),
            pooled_precision=total(hits) / (last_of_tie + 1),
            recall=total(hits / np.maximum(sizes, 1)[:, None]) / max(np.count_nonzero(sizes), 1),
        )

    def best_f1(self) -> float:
        sums = np.maximum(self.precision + self.recall, 1e-12)
        return float(self.thresholds[np.argmax(self.precision * self.recall / sums)])

    def lowest_with_precision(self, target: float) -> float | None:
        """Both ways to average precision must reach the target. None if no threshold does."""
        reached = np.minimum(self.precision, self.pooled_precision) >= target - 1e-9
        return float(self.thresholds[reached][-1]) if reached.any() else None


def _set_metrics(
    hits: np.ndarray, kept: np.ndarray, sizes: np.ndarray, suffix: str
) -> dict[str, float]:
    right = (hits & (np.arange(hits.shape[1]) < kept[:, None])).sum(1)
    answered = kept > 0  # A row that keeps nothing has no precision; it lowers recall.
    precision = _mean(right[answered] / kept[answered])
    recall = _mean(right[sizes > 0] / sizes[sizes > 0])
    return {
        f"set_precision{suffix}": precision,
        f"set_recall{suffix}": recall,
        f"set_f1{suffix}": _ratio(2 * precision * recall, precision + recall),
    }


def _best_gains(truth: csr_array, weights: np.ndarray) -> np.ndarray:
    rows = np.repeat(np.arange(truth.shape[0]), np.diff(truth.indptr))
    gains = weights[truth.indices]
    gains = gains[np.lexsort((-gains, rows))]
    places = np.arange(len(rows)) - truth.indptr[rows]
    top = places < DEPTH
    best = np.zeros((truth.shape[0], DEPTH))
    best[rows[top], places[top]] = gains[top]
    return best


def _mean(values: np.ndarray) -> float:
    return _ratio(values.sum(), len(values))


def _ratio(part: float | np.number, whole: float | np.number) -> float:
    return float(part / whole) if whole else 0.0
