"""A log's clicks and dislikes as its rows have them, before repeats and bots are left out."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rec_tag.data.clicks.ragged import PAD


@dataclass(frozen=True)
class LoggedClicks:
    """By item and time, a model recognises the rows that it has been given before.

    A row keeps its own time here, which may be later than its impression's.
    """

    items: pd.Categorical  # Their ids.
    times: np.ndarray
    places: np.ndarray  # In the `candidates.values` of the log as it was read; or PAD.
    rows: int  # Of the whole table, with those that are not clicks.
    copies: int = 0  # Clicks with the user, item and time of an earlier row. They aren't listed.

    @classmethod
    def empty(cls) -> LoggedClicks:
        return cls(pd.Categorical([]), np.zeros(0), np.zeros(0, int), 0)

    def __len__(self) -> int:
        return len(self.times)

    def take(self, chosen: np.ndarray) -> LoggedClicks:
        return replace(
            self, items=self.items[chosen], times=self.times[chosen], places=self.places[chosen]
        )

    def union(self, other: LoggedClicks) -> LoggedClicks:
        """The rows of both logs, where one may repeat a part of the other."""
        if other is self:
            return self
        tables = [pd.DataFrame({"item": each.items, "time": each.times}) for each in (self, other)]
        both = pd.concat(
            table.assign(turn=table.groupby(["item", "time"]).cumcount()) for table in tables
        ).drop_duplicates()
        items, times = pd.Categorical(both["item"]), both["time"].to_numpy()
        return LoggedClicks(items, times, np.full(len(both), PAD), self.rows + other.rows)
