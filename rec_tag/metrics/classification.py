"""Metrics of one class a text."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

METRICS = ("accuracy", "balanced_accuracy", "macro_f1", "coverage", "precision")
NO_CLASS = -1
WEAKEST_CLASSES = 5  # How many a summary shows.


@dataclass(frozen=True)
class ClassificationOutcome:
    """A row that got no class is wrong in every metric but `precision`, which leaves it out."""

    predicted: np.ndarray  # [N] class numbers, or NO_CLASS.
    truth: np.ndarray  # [N]. Classes that the model never saw have numbers of their own.
    names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.truth)

    def metrics(self, rows: np.ndarray | None = None) -> dict[str, float]:
        """The averages over classes are scikit-learn's. With no rows there are no metrics."""
        if not len(self):
            return {}
        hits, true, predicted = self._counts(rows)
        mentions = true + predicted
        return {
            "accuracy": float(hits.sum() / true.sum()),
            "balanced_accuracy": float(np.mean(hits[true > 0] / true[true > 0])),
            "macro_f1": float(np.mean(2 * hits[mentions > 0] / mentions[mentions > 0])),
            "coverage": float(predicted.sum() / true.sum()),
            "precision": float(hits.sum() / max(predicted.sum(), 1)),
        }

    def by_class(self) -> pd.DataFrame:
        """`precision`, `recall`, `f1` and `rows` of each true or predicted class, weakest first."""
        hits, true, predicted = self._counts()
        columns = {
            "precision": hits / np.maximum(predicted, 1),
            "recall": hits / np.maximum(true, 1),
            "f1": 2 * hits / np.maximum(true + predicted, 1),
            "rows": true,
        }
        table = pd.DataFrame(columns, pd.Index(self.names, name="class"))[true + predicted > 0]
        return table.sort_values(["f1", "rows"], ascending=[True, False], kind="stable")

    def weakest_classes(self) -> str:
        """The first rows of `by_class`, as aligned text."""
        table = self.by_class()[:WEAKEST_CLASSES]
        table = table.rename_axis(index=None, columns="Weakest classes")
        return table.to_string(float_format="{:.4f}".format)

    def confused_pairs(self) -> pd.DataFrame:
        """How many `rows` of each `true` class got each wrong `predicted` one, most first."""
        wrong = (self.predicted != self.truth) & (self.predicted != NO_CLASS)
        names = np.array(self.names, object)
        pairs = {"true": names[self.truth[wrong]], "predicted": names[self.predicted[wrong]]}
        return pd.DataFrame(pairs).value_counts().reset_index(name="rows")

    def _counts(self, rows: np.ndarray | None = None) -> list[np.ndarray]:
        """For each class, how many rows were found, are true, and were predicted."""
        chosen = slice(None) if rows is None else rows
        predicted, truth = self.predicted[chosen], self.truth[chosen]
        parts = truth[predicted == truth], truth, predicted[predicted != NO_CLASS]
        return [np.bincount(part, minlength=len(self.names)) for part in parts]
