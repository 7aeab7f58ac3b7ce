"""Models side by side."""

from __future__ import annotations

from typing import Any

import pandas as pd

from rec_tag.contracts import Task
from rec_tag.report.section import new_axes
from rec_tag.tasks import TASKS


class Comparison(pd.DataFrame):
    """A row for each model and baseline, with each metric and the ends of its 95% interval."""

    @classmethod
    def of(cls, by_model: pd.DataFrame, task: Task) -> Comparison:
        comparison = cls(by_model.rename_axis("model").reset_index())
        comparison.attrs["task"] = task.name
        return comparison

    def summary(self) -> pd.DataFrame:
        """The headline metrics as text, and how each row stands against the best."""
        task, rows = TASKS[self.attrs["task"]], []
        for row in self.to_dict("records"):
            cells, verdict = dict.fromkeys(task.headline, "-"), "failed"
            if pd.isna(row.get("error")):
                for name in task.headline:
                    low, high = row[f"{name}_low"], row[f"{name}_high"]
                    cells[name] = f"{row[name]:.3f} ({low:.3f}-{high:.3f})"
                verdict = "worse" if row["differs_from_best"] else "within noise"
                if row[task.metric] == self[task.metric].max():
                    verdict = "best"
            if "seconds" in row:
                cells["seconds"] = "-" if pd.isna(row["seconds"]) else f"{row['seconds']:.0f}"
            rows.append(
                {"model": row["model"], **cells, f"{task.metric} against the best": verdict}
            )
        return pd.DataFrame(rows)

    def notes(self) -> list[str]:
        notes = ["In brackets: 95% intervals. Worse: p < 0.05 in a paired test."]
        if "sampled_negatives" in self:
            notes.append("The log holds only clicks: each was ranked against sampled items.")
        failed = (row for row in self.to_dict("records") if pd.notna(row.get("error")))
        return notes + [f"{row['model']} failed: {row['error']}" for row in failed]

    def plot(self, ax: Any = None, metric: str | None = None) -> Any:
        """Draw each row's metric with its interval, and return matplotlib's axes."""
        ax = ax or new_axes()
        metric = metric or TASKS[self.attrs["task"]].metric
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
