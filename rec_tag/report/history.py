"""Learning curves."""

from typing import Any

import pandas as pd

from rec_tag.report.section import new_axes


class History(pd.DataFrame):
    """One row an epoch: `stage`, `epoch`, `loss`, and `metric` on `train` and `valid` data."""

    @classmethod
    def of(cls, epochs: list[dict[str, Any]]) -> "History":
        return cls(epochs, columns=["stage", "epoch", "loss", "metric", "train", "valid"])

    def plot(self, ax: Any = None) -> Any:
        """Draw the metric by epoch, dashed on training data, and return matplotlib's axes."""
        ax = ax or new_axes()
        measured = self.dropna(subset="valid")
        for stage, epochs in measured.groupby("stage", sort=False):
            (line,) = ax.plot(epochs["epoch"], epochs["valid"], "o-", label=f"{stage}, validation")
            colour = line.get_color()
            ax.plot(epochs["epoch"], epochs["train"], "--", c=colour, label=f"{stage}, training")
        ax.set(xlabel="epoch", ylabel=", ".join(measured["metric"].unique()))
        ax.locator_params(axis="x", integer=True)
        if len(measured):
            ax.legend()
        return ax
