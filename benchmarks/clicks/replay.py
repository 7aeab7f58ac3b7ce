"""The replay of a click log, written in pandas alone so that it is independent of rec_tag's.

A request is a user and a clock hour in which they clicked. It is ranked at the start of that hour,
over the published items that the user had not clicked. Its truth is the user's clicks on such items
in that hour. The peers import this module in their own environments.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

HOUR, TOP = 3600, 10


class Hour(NamedTuple):
    """The requests of one clock hour, with a history and a truth for each."""

    start: int
    available: pd.Index
    histories: list[list[str]]  # Oldest click first.
    truths: list[set[str]]


@dataclass
class Log:
    """Each user's first click on each item, in order of time. Times are Unix seconds."""

    events: pd.DataFrame  # user, item, time
    published: pd.Series  # By item.

    def __post_init__(self) -> None:
        ordered = self.events.sort_values("time", kind="stable")
        self.events = ordered.drop_duplicates(["user", "item"])

    @classmethod
    def read(cls, folder: Path) -> Log:
        """Read a folder's events and items. `published` may be a date or Unix seconds."""
        events, items = (
            pd.read_csv(min(folder.glob(f"{name}.csv*")), dtype={"user": str, "item": str})
            for name in ("events", "items")
        )
        dates = items.set_index("item")["published"]
        if not pd.api.types.is_numeric_dtype(dates):
            dates = pd.to_datetime(dates, utc=True).map(pd.Timestamp.timestamp)
        return cls(events, dates)

    @cached_property
    def end(self) -> int:
        """The start of the first clock hour after the last event."""
        return (int(self.events["time"].max()) // HOUR + 1) * HOUR

    def before(self, time: int) -> pd.DataFrame:
        """The events that are known at this time."""
        return self.events.iloc[: self.events["time"].searchsorted(time)]

    def hours(self, first: int) -> Iterator[Hour]:
        """The clock hours from `first` on that have a request."""
        later = self.events[self.events["time"] >= first]
        for start, clicks in later.groupby(later["time"] // HOUR * HOUR):
            available = self.published.index[self.published <= start]
            truths = clicks[clicks["item"].isin(available)].groupby("user")["item"].agg(set)
            if len(truths):
                past = self.before(start)
                read = past[past["user"].isin(truths.index)].groupby("user")["item"].agg(list)
                histories = [read.get(user, []) for user in truths.index]
                yield Hour(start, available, histories, truths.tolist())


def newest(log: Log, hour: Hour) -> pd.Index:
    """The available items, the latest first."""
    return log.published[hour.available].sort_values(ascending=False, kind="stable").index


def most_clicked(log: Log, hour: Hour, until: int, half_life: float = np.inf) -> pd.Index:
    """The available items by their clicks before `until`. Among equals the latest is first."""
    events = log.before(until)
    counts = (0.5 ** ((until - events["time"]) / half_life)).groupby(events["item"]).sum()
    counts = counts.reindex(newest(log, hour), fill_value=0)
    return counts.sort_values(ascending=False, kind="stable").index


def top_items(
    scores: np.ndarray, items: pd.Index, histories: Sequence[list[str]]
) -> list[list[str]]:
    """Each row's best unread items. Those scored NaN come last, and ties keep the items' order."""
    scores = np.nan_to_num(scores, nan=np.finfo(scores.dtype).min)
    rows = np.repeat(np.arange(len(scores)), [len(history) for history in histories])
    read = items.get_indexer([item for history in histories for item in history])
    scores[rows[read >= 0], read[read >= 0]] = -np.inf
    lists: list[list[str]] = [[] for _ in histories]
    for _ in range(TOP):
        best = scores.argmax(axis=1)  # The first of equals.
        for row, chosen, item, column in zip(scores, lists, items[best], best, strict=True):
            if row[column] > -np.inf:
                chosen.append(item)
            row[column] = -np.inf
    return lists


def metrics(hours: Sequence[Hour], lists: Sequence[list[str]]) -> dict[str, float]:
    """Means over the requests, given a list for each. Coverage is of the last hour's catalogue."""
    truths = [truth for hour in hours for truth in hour.truths]
    gains = 1 / np.log2(np.arange(TOP) + 2)
    recalls, ndcgs = [], []
    for truth, items in zip(truths, lists, strict=True):
        ranks = [rank for rank, item in enumerate(items) if item in truth]
        recalls.append(len(ranks) / len(truth))
        ndcgs.append(gains[ranks].sum() / gains[: len(truth)].sum())
    return {
        f"catalogue_recall@{TOP}": float(np.mean(recalls)),
        f"catalogue_ndcg@{TOP}": float(np.mean(ndcgs)),
        f"coverage@{TOP}": len(set().union(*lists)) / len(hours[-1].available),
    }
