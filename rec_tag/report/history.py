"""Learning curves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from rec_tag.report.section import new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class History(pd.DataFrame):
    """A row for each epoch: `stage`, `epoch`, `loss`, and `metric` on `train` and `valid` data."""

    @classmethod
    def of(cls, epochs: list[dict[str, Any]]) -> History:
        return cls(epochs, columns=["stage", "epoch", "loss", "metric", "train", "valid"])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the metric by epoch: solid on validation data, and dashed on training data.

        Args:
            ax: The matplotlib axes to draw on. By default they are new.

        Returns:
            The axes.

        Example:
            >>> model.history.plot()
        """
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
