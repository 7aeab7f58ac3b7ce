"""Metrics of one class a text."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class ClassificationOutcome:
    predicted: np.ndarray  # [N] class numbers.
    truth: np.ndarray  # [N]. Classes that the model never saw have numbers of their own.

    def __len__(self) -> int:
        return len(self.truth)

    def metrics(self, rows: np.ndarray | None = None) -> dict[str, float]:
        """`macro_f1` averages over the classes that are true or predicted in some row."""
        chosen = slice(None) if rows is None else rows
        predicted, truth = self.predicted[chosen], self.truth[chosen]
        right = predicted == truth
        mentions = np.bincount(np.concatenate([predicted, truth]))
        hits = np.bincount(truth[right], minlength=len(mentions))
        f1 = 2 * hits[mentions > 0] / mentions[mentions > 0]
        return {"accuracy": float(right.mean()), "macro_f1": float(f1.mean())}
