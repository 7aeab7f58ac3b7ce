"""All that users did, event by event. A log's impressions have only their first clicks."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from rec_tag.data.clicks.ragged import PAD, RaggedArray

NO_TIME = 0.0  # Of an event in a history that doesn't date it.


@dataclass(frozen=True)
class Histories:
    """Lists of events, oldest first, with repeats and dislikes."""

    items: RaggedArray
    times: np.ndarray  # For each of `items.values`; and so are
    kinds: np.ndarray  # the numbers of `Kinds`.

    @classmethod
    def plain(cls, items: RaggedArray) -> Histories:
        """With no times and no kinds."""
        size = len(items.values)
        return cls(items, np.zeros(size), np.zeros(size, np.int8))

    def __len__(self) -> int:
        return len(self.items)

    @property
    def lengths(self) -> np.ndarray:
        return self.items.lengths

    def take(self, rows: np.ndarray | slice) -> Histories:
        return replace(self, items=self.items.take(rows))

    def concat(self, other: Histories) -> Histories:
        if other.items.values is self.items.values:
            return replace(self, items=self.items.concat(other.items))
        times, kinds = np.r_[self.times, other.times], np.r_[self.kinds, other.kinds]
        return Histories(self.items.concat(other.items), times, kinds)

    def mapped(self, table: np.ndarray) -> Histories:
        """With `table[item]` in place of each item."""
        return replace(self, items=self.items.mapped(table))

    def padded(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Items, times and kinds, each [N, the longest], with PAD items in front."""
        starts, stops = self.items.starts[:, None], self.items.stops[:, None]
        places = stops - np.arange(self.lengths.max(initial=0), 0, -1)
        present, places = places >= starts, np.maximum(places, starts.min(initial=0))
        items = np.where(present, self.items.values[places], PAD)
        return items.astype(np.int32), self.times[places], self.kinds[places].astype(np.int32)


@dataclass(frozen=True)
class Interactions:
    """Each click and dislike, in order of time. Items are rows of a log's table of items."""

    users: np.ndarray  # Their ids; "" for none.
    items: np.ndarray
    times: np.ndarray  # Of an event in an impression, that impression's time.
    kinds: np.ndarray
    is_goal: np.ndarray
    gaps: np.ndarray  # Seconds since the user's last event on the item; infinity for the first.
    logged_rows: np.ndarray  # In the `logged` clicks of the log as it was read.
    history: Histories  # The user's events from strictly before that time.

    @classmethod
    def of(cls, events: pd.DataFrame, user_ids: Sequence[str], history: Histories) -> Interactions:
        """`events` has the numbers user (or -1) and item, and time, kind and goal."""
        order = np.argsort(events["time"].to_numpy(), kind="stable")
        users, items, times = (events[name].to_numpy()[order] for name in ("user", "item", "time"))
        pairs = (users.astype(np.int64) << 32) + items
        gaps = pd.Series(times).groupby(pairs, sort=False).diff().to_numpy(np.float32)
        return cls(
            users=np.append(np.array(user_ids, object), "")[users],
            items=items.astype(np.int32),
            times=times,
            kinds=events["kind"].to_numpy(np.int8)[order],
            is_goal=events["goal"].to_numpy(bool)[order],
            gaps=np.where(np.isnan(gaps) | (users < 0), np.inf, gaps),
            logged_rows=order.astype(np.int32),
            history=history.take(order),
        )

    def __len__(self) -> int:
        return len(self.times)

    def take(self, rows: np.ndarray | slice) -> Interactions:
        arrays = {name: getattr(self, name)[rows] for name in _ARRAYS}
        return Interactions(**arrays, history=self.history.take(rows))

    def cut(self, time: float) -> tuple[Interactions, Interactions]:
        """Those before `time`, and the others."""
        place = np.searchsorted(self.times, time)
        return self.take(slice(place)), self.take(slice(place, None))

    def concat(self, other: Interactions) -> Interactions:
        arrays = {name: np.r_[getattr(self, name), getattr(other, name)] for name in _ARRAYS}
        both = Interactions(**arrays, history=self.history.concat(other.history))
        is_sorted = (np.diff(both.times) >= 0).all()
        return both if is_sorted else both.take(np.argsort(both.times, kind="stable"))

    def mapped(self, table: np.ndarray) -> Interactions:
        """With `table[item]` in place of each item."""
        return replace(self, items=table[self.items], history=self.history.mapped(table))

    def pairs(self) -> np.ndarray:
        """One number for each pair of a user and an item."""
        return (pd.factorize(self.users)[0].astype(np.int64) << 32) + self.items

    def of_users(self, users: np.ndarray, earlier: RaggedArray) -> Histories:
        """All that each of these different users did, after their undated `earlier` clicks."""
        numbers = np.where(self.users == "", PAD, pd.Index(users).get_indexer(self.users))
        owners = np.r_[np.repeat(np.arange(len(users)), earlier.lengths), numbers]
        order = np.argsort(owners, kind="stable")[np.sum(owners == PAD) :]
        items, undated = np.r_[earlier.flat(), self.items][order], (earlier.lengths.sum(), 0)
        return Histories(
            RaggedArray.of_lengths(items, np.bincount(owners[order], minlength=len(users))),
            np.pad(self.times, undated)[order],
            np.pad(self.kinds, undated)[order],
        )


_ARRAYS = [field.name for field in fields(Interactions) if field.name != "history"]
