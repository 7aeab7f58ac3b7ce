"""Models side by side."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from rec_tag.contracts import Task
from rec_tag.report.section import new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Comparison(pd.DataFrame):
    """A row for each model and baseline, with each metric and the ends of its 95% interval."""

    @classmethod
    def of(cls, by_model: pd.DataFrame, task: Task, metric: str | None = None) -> Comparison:
        """From a table with a row for each model and then each baseline, ranked by `metric`."""
        comparison = cls(by_model.rename_axis("model").reset_index())
        measured = by_model.drop(columns=["error", "seconds"], errors="ignore").dropna(how="all")
        metrics = measured.iloc[0].dropna().to_dict() if len(measured) else {}
        comparison.attrs.update(
            task=task.name,
            metric=metric or (task.metric_for(metrics) if metrics else task.metric),
            headline=task.headline_for(metrics) if metrics else task.headline,
            notes=task.notes_for(metrics) if metrics else [],
        )
        return comparison

    def summary(self) -> pd.DataFrame:
        """The headline metrics as text, and how each row stands against the best."""
        metric, rows = self.attrs["metric"], []
        for row in self.to_dict("records"):
            cells = {name: _with_interval(row, name) for name in self.attrs["headline"]}
            if "seconds" in row:
                cells["seconds"] = "-" if pd.isna(row["seconds"]) else f"{row['seconds']:.0f}"
            verdict = {f"{metric} against the best": self._verdict(row, metric)}
            rows.append({"model": row["model"], **cells, **verdict})
        return pd.DataFrame(rows)

    def notes(self) -> list[str]:
        """The sentences that go under the summary: how to read it, and why a model failed."""
        notes = ["In brackets: 95% intervals. Worse: p < 0.05 in a paired test."]
        notes += self.attrs["notes"]
        failed = (row for row in self.to_dict("records") if pd.notna(row.get("error")))
        return notes + [f"{row['model']} failed: {row['error']}" for row in failed]

    def plot(self, ax: Axes | None = None, metric: str | None = None) -> Axes:
        """Draw each row's value of one metric, with its interval.

        Args:
            ax: The matplotlib axes to draw on. By default they are new.
            metric: The metric to draw. By default it is the main one.

        Returns:
            The axes.

        Example:
            >>> rec_tag.compare(["svm", "naive_bayes"]).plot(metric="macro_f1")
        """
        ax = ax or new_axes()
        metric = metric or self.attrs["metric"]
        rows = self.dropna(subset=metric).sort_values(metric)
        places = range(len(rows))
        ax.hlines(places, rows[f"{metric}_low"], rows[f"{metric}_high"])
        ax.plot(rows[metric], places, "o")
        ax.set_yticks(places, rows["model"], parse_math=False)
        ax.set(xlabel=metric, ylim=(-0.5, len(rows) - 0.5))
        ax.grid(axis="x", alpha=0.3)
        return ax

    def _repr_html_(self) -> str:
        return self.summary().to_html(index=False)

    def _verdict(self, row: dict[str, Any], metric: str) -> str:
        if pd.notna(row.get("error")):
            return "failed"
        if pd.isna(row[metric]):
            return "-"
        if row[metric] == self[metric].max():
            return "best"
        return "worse" if row["differs_from_best"] else "within noise"


def _with_interval(row: dict[str, Any], metric: str) -> str:
    value, low, high = (row.get(metric + end) for end in ("", "_low", "_high"))
    if pd.isna(value):
        return "-"
    return f"{value:.3f}" if pd.isna(low) else f"{value:.3f} ({low:.3f}-{high:.3f})"
