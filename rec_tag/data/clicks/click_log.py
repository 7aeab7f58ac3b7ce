"""A click log, whichever format it came in."""

import hashlib
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from rec_tag.data.clicks.interactions import Histories, Interactions
from rec_tag.data.clicks.logged import LoggedClicks
from rec_tag.data.clicks.ragged import PAD, RaggedArray
from rec_tag.data.read_options import Seen

TEXT_FIELDS = ("title", "category", "subcategory", "abstract")
UNLABELLED = -1
MAX_CANDIDATES = 100_000


@dataclass(frozen=True)
class ClickLog:
    """Impressions: the items that a user was shown at one time, and their clicks until then.

    Histories and candidates are row numbers in `items`. Times are epoch seconds.
    """

    # item, the TEXT_FIELDS, published and expires (NaN where unknown), and the attributes.
    items: pd.DataFrame
    ids: np.ndarray
    users: np.ndarray  # Their ids as text; "" for a row with no user.
    times: np.ndarray
    history: RaggedArray  # Oldest first.
    candidates: RaggedArray
    clicked: RaggedArray  # 1, 0 or UNLABELLED for each candidate.
    source: str
    interactions: Interactions  # `take` leaves them whole, and `cut` cuts them too.
    # Of the file. A part of the log, as `take` gives it, still has them all.
    logged: LoggedClicks = field(default_factory=LoggedClicks.empty)
    columns: dict[str, str] = field(default_factory=dict)  # Our names to the user's.
    seen: Seen = "exclude"  # Unless it is that, impressions have repeated clicks too.
    sampled_negatives: int = 0  # Per impression, where the log itself held only clicks.
    continuous: bool = False  # Are earlier impressions the history of later ones?
    scored_after: float = -np.inf
    # For a part that is to be scored: the impressions before it, over the same table of items.
    earlier: ClickLog | None = None
    # For a validation part that leaves out some users' ids: the log that it was cut from.
    whole: ClickLog | None = None
    refresh_every: float | None = None  # Seconds between a replay's refreshes.
    most_requests: int | None = None  # A replay asks an even sample of so many.

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, chosen: np.ndarray) -> ClickLog:
        """Consecutive rows share this log's memory."""
        consecutive = len(chosen) and (np.diff(chosen) == 1).all() and chosen[0] >= 0
        rows = slice(chosen[0], chosen[-1] + 1) if consecutive else chosen
        return replace(
            self,
            ids=self.ids[rows],
            users=self.users[rows],
            times=self.times[rows],
            history=self.history.take(rows),
            candidates=self.candidates.take(rows),
            clicked=self.clicked.take(rows),
        )

    def cut(self, is_later: np.ndarray, time: float) -> tuple[ClickLog, ClickLog]:
        """An earlier and a later part. The latter has the interactions from `time` on."""
        before, after = self.interactions.cut(time)
        earlier = replace(self.take(np.flatnonzero(~is_later)), interactions=before)
        return earlier, replace(self.take(np.flatnonzero(is_later)), interactions=after)

    def around(self, time: float) -> tuple[ClickLog, ClickLog]:
        """What happened up to `time`, and what after it."""
        return self.cut(self.times > time, np.nextafter(time, np.inf))

    @property
    def start(self) -> float:
        """The time of the first event."""
        return float(min([self.times.min(initial=np.inf), *self.interactions.times[:1]]))

    @property
    def end(self) -> float:
        """The time of the last event."""
        return float(max([self.times.max(initial=-np.inf), *self.interactions.times[-1:]]))

    def concat(self, other: ClickLog) -> ClickLog:
        """Both logs over one table of items. Where both list an item, this log's text is kept."""
        items = self.items
        if other.items is not items:
            items = pd.concat([items, other.items]).drop_duplicates("item", ignore_index=True)
            rows = pd.Index(items["item"]).get_indexer(other.items["item"]).astype(np.int32)
            other = replace(
                other,
                history=replace(other.history, values=rows[other.history.values]),
                candidates=replace(other.candidates, values=rows[other.candidates.values]),
                interactions=other.interactions.mapped(rows),
            )
        return replace(
            self,
            items=items,
            ids=np.r_[self.ids, other.ids],
            users=np.r_[self.users, other.users],
            times=np.r_[self.times, other.times],
            history=self.history.concat(other.history),
            candidates=self.candidates.concat(other.candidates),
            clicked=self.clicked.concat(other.clicked),
            interactions=self.interactions.concat(other.interactions),
            logged=self.logged.union(other.logged),
        )

    def histories_of(self, users: np.ndarray) -> Histories:
        """All that each of these different users did."""
        starts, stops = np.zeros((2, len(users)), np.int64)
        if not self.continuous:  # In MIND's files, a user's first impression has a history.
            order = np.argsort(self.times, kind="stable")
            numbers, first = np.unique(pd.Index(users).get_indexer(self.users[order]), True)
            earlier, known = (
                self.history.take(order[first[numbers != PAD]]),
                numbers[numbers != PAD],
            )
            starts[known], stops[known] = earlier.starts, earlier.stops
        return self.interactions.of_users(users, RaggedArray(self.history.values, starts, stops))

    def count(self, label: int) -> np.ndarray:
        """[N]: how many of each impression's candidates have this label."""
        return replace(self.clicked, values=self.clicked.values == label).sums()

    def labelled(self) -> np.ndarray:
        return self.count(UNLABELLED) == 0

    def rankable(self) -> np.ndarray:
        """Only an impression with a user, a click and a non-click can be ranked well or badly."""
        return self.labelled() & (self.count(1) > 0) & (self.count(0) > 0) & (self.users != "")

    def click_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Each click's impression and item, in the order of the impressions."""
        items = self.candidates.flat()[self.clicked.flat() == 1]
        return np.repeat(np.arange(len(self)), self.count(1)), items

    def click_places(self) -> np.ndarray:
        """For `click_pairs`: where each click is in `candidates.values`."""
        return self.candidates.positions()[self.clicked.flat() == 1]

    def is_first_click(self, owners: np.ndarray, items: np.ndarray) -> np.ndarray:
        """For `click_pairs`: whether no earlier pair has that user and item, or it has no user."""
        users = pd.factorize(self.users)[0][owners]
        repeated = pd.Index(users * len(self.items) + items).duplicated()
        return ~repeated | (self.users == "")[owners]

    @property
    def texts(self) -> np.ndarray:
        """The items' titles."""
        return self.items["title"].to_numpy(object)

    def used_items(self) -> np.ndarray:
        """The rows of `items` that these impressions refer to."""
        used = np.zeros(len(self.items), bool)
        used[self.history.longest().flat()] = used[self.candidates.flat()] = True
        return np.flatnonzero(used)

    def compact(self) -> tuple[ClickLog, np.ndarray]:
        """These impressions over a table of only the items that they use, and those items' rows."""
        used, rows = self.used_items(), np.full(len(self.items), PAD)
        rows[used] = np.arange(len(used))
        history, candidates = self.history.mapped(rows), self.candidates.mapped(rows)
        items = self.items.iloc[used].reset_index(drop=True)
        compact = replace(self, items=items, history=history, candidates=candidates, earlier=None)
        return replace(compact, interactions=self.interactions.take(slice(0))), used

    def fingerprint(self) -> str:
        digest = hashlib.sha256(pd.util.hash_pandas_object(self.items).to_numpy())
        for ragged in (self.history, self.candidates, self.clicked):
            for array in (ragged.values, ragged.starts, ragged.stops):
                digest.update(np.ascontiguousarray(array).data)
        done = self.interactions
        for array in (self.times, done.items, done.times, done.kinds, done.is_goal):
            digest.update(np.ascontiguousarray(array).data)
        digest.update(self.seen.encode())
        return digest.hexdigest()
