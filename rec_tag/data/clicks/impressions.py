"""Grouping events into impressions, each with its user's history."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rec_tag.data.clicks.availability import lacks_title
from rec_tag.data.clicks.click_log import MAX_CANDIDATES, ClickLog
from rec_tag.data.clicks.feedback import DISLIKED
from rec_tag.data.clicks.interactions import Histories, Interactions
from rec_tag.data.clicks.logged import LoggedClicks
from rec_tag.data.clicks.ragged import PAD, RaggedArray
from rec_tag.errors import DataError

ABSENT = -1  # The number of an empty user or impression id, and of an unknown item.

# From users and times to numbers that sort by user and then by time.
type Positions = Callable[[np.ndarray, np.ndarray], np.ndarray]


def impression_numbers(users: np.ndarray, times: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Number each row's impression, in order of appearance. `users` and `ids` are numbers too.

    Rows belong together if they share a user and an id or, with no id, a user and a time.
    """
    rows = len(users)
    keys = np.where(ids == ABSENT, rows + pd.factorize(times)[0], ids)
    keys += (users.astype(np.int64) + 1) * 2 * rows
    alone = np.flatnonzero((users == ABSENT) & (ids == ABSENT))
    keys[alone] = -1 - alone
    return pd.factorize(keys)[0].astype(np.int32)


def _without_repeated_clicks(events: pd.DataFrame) -> pd.DataFrame:
    """Each user's first click on each item. A second would be measured with itself as history."""
    order = np.argsort(events["time"].to_numpy(), kind="stable")
    repeated = np.empty(len(events), bool)
    repeated[order] = pd.Series(_pairs(events, "user")[order]).duplicated()
    repeated &= events["user"].to_numpy() != ABSENT
    return events[~repeated] if repeated.any() else events


def as_click_log(
    events: pd.DataFrame,
    items: pd.DataFrame,
    user_ids: pd.Index,
    impression_ids: pd.Index,
    source: str,
    where: Callable[[int], str],
    keep_repeats: bool,
) -> ClickLog:
    """`events` has time, `clicked`, goal, and the numbers user, item, kind, id and impression."""
    rows, acted = len(events), events["clicked"].isin([1, DISLIKED])
    click_rows = _distinct(events.loc[acted, ["user", "item", "time", "kind", "goal"]])
    copies = int(acted.sum()) - len(click_rows)
    interactions = _interactions(click_rows, events, user_ids)
    if (disliked := events["clicked"] == DISLIKED).any():
        events = events[~disliked]
    if not keep_repeats and (events["clicked"] == 1).all():
        events = _without_repeated_clicks(events)
    if not events["impression"].is_monotonic_increasing:
        events = events.sort_values("impression", kind="stable")
    starts = np.flatnonzero(np.diff(events["impression"], prepend=-1))
    users, ids = (events[name].to_numpy()[starts] for name in ("user", "id"))
    times = np.minimum.reduceat(events["time"].to_numpy(), starts)

    # An item that was logged as shown, and again as clicked, is one candidate.
    candidate = pd.factorize(_pairs(events, "impression"))[0]
    first = np.diff(np.maximum.accumulate(candidate), prepend=-1) > 0
    clicked = events["clicked"].to_numpy()[first]
    np.maximum.at(clicked, candidate[~first], events["clicked"].to_numpy()[~first])
    is_click = events["clicked"].to_numpy() == 1
    places = pd.Series(candidate[is_click], events.index[is_click]).drop_duplicates()
    logged = LoggedClicks(
        items=pd.Categorical.from_codes(click_rows["item"], pd.Index(items["item"])),
        times=click_rows["time"].to_numpy(),
        places=places.reindex(click_rows.index, fill_value=PAD).to_numpy(),
        rows=rows,
        copies=copies,
    )
    del candidate, click_rows, places
    lengths = np.add.reduceat(first, starts, dtype=np.int64)
    if lengths.max(initial=0) > MAX_CANDIDATES:
        raise DataError(
            f"{where(events.index[starts[lengths.argmax()]])} starts an impression of "
            f"{lengths.max():,} items, and the limit is {MAX_CANDIDATES:,}. Check the impression "
            "and time columns."
        )

    titled = ~lacks_title(items)[events["item"]]
    is_history = (events["clicked"] == 1) & (events["user"] != ABSENT) & titled
    history = _histories(events.loc[is_history, ["user", "item", "time"]], users, times)
    return ClickLog(
        items=items,
        ids=_names(user_ids, users, times, impression_ids, ids),
        users=np.append(user_ids.to_numpy(object), "")[users],
        times=times,
        history=history,
        candidates=RaggedArray.of_lengths(events["item"].to_numpy(np.int32)[first], lengths),
        clicked=RaggedArray.of_lengths(clicked, lengths),
        source=source,
        interactions=interactions,
        logged=logged,
        continuous=True,
    )


def _distinct(clicks: pd.DataFrame) -> pd.DataFrame:
    """Where files overlap, a row comes twice. Rows with no user may be alike by chance."""
    return clicks[~clicks.duplicated() | (clicks["user"] == ABSENT)]


def _interactions(clicks: pd.DataFrame, events: pd.DataFrame, user_ids: pd.Index) -> Interactions:
    """`clicks` are rows of `events`. In a history, those of one moment keep their order."""
    shown_at = events.groupby("impression", sort=False)["time"].transform("min")[clicks.index]
    users, times = clicks["user"].to_numpy(), clicks["time"].to_numpy()
    positions = _positions(times)
    clicked_at = positions(users, times)
    order = np.argsort(clicked_at, kind="stable")[np.sum(users == ABSENT) :]
    spans = _spans(clicked_at[order], positions, users, shown_at.to_numpy())
    items = RaggedArray(clicks["item"].to_numpy(np.int32)[order], *spans)
    history = Histories(items, times[order], clicks["kind"].to_numpy()[order])
    return Interactions.of(clicks.assign(time=shown_at), user_ids, history)


def _pairs(events: pd.DataFrame, owner: str) -> np.ndarray:
    """One number for each pair of that column and an item."""
    return (events[owner].to_numpy(np.int64) << 32) + events["item"].to_numpy()


def _histories(clicks: pd.DataFrame, users: np.ndarray, times: np.ndarray) -> RaggedArray:
    """For each impression, its user's first click on each item, strictly before its time."""
    positions = _positions(clicks["time"].to_numpy())
    clicked_at = positions(clicks["user"].to_numpy(), clicks["time"].to_numpy())
    order = np.argsort(clicked_at)
    ties = np.cumsum(np.diff(clicked_at[order], prepend=0) != 0)  # These go in the items' order.
    order = order[np.argsort((ties << 32) + clicks["item"].to_numpy()[order], kind="stable")]
    order = order[~pd.Series(_pairs(clicks, "user")[order]).duplicated()]
    spans = _spans(clicked_at[order], positions, users, times)
    return RaggedArray(clicks["item"].to_numpy(np.int32)[order], *spans)


def _positions(all_times: np.ndarray) -> Positions:
    moments = np.unique(all_times)
    return lambda users, times: (users.astype(np.int64) << 32) + np.searchsorted(moments, times)


def _spans(
    clicked_at: np.ndarray, positions: Positions, users: np.ndarray, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Where in the sorted `clicked_at` each user's clicks start, and where they reach the time."""
    first_clicks = np.searchsorted(clicked_at, np.arange(-1, users.max(initial=0) + 1) << 32)
    shown_at, stops = positions(users, times), np.empty(len(users), np.int64)
    in_order = np.argsort(shown_at)  # Searching for sorted keys is several times quicker.
    stops[in_order] = np.searchsorted(clicked_at, shown_at[in_order])
    return first_clicks[users + 1], stops


def _names(
    user_ids: pd.Index, users: np.ndarray, times: np.ndarray, given: pd.Index, ids: np.ndarray
) -> np.ndarray:
    """An impression with no id of its own is named for its user and time."""
    names = np.append(given.to_numpy(object), "")[ids]
    prefixes = pa.array([*(user_ids + "@"), "@"], pa.string())
    unnamed = np.flatnonzero(ids == ABSENT)
    for rows in np.array_split(unnamed, len(unnamed) // 500_000 + 1):  # To bound the memory.
        moments = pa.array(times[rows].astype("datetime64[s]")).cast(pa.string())
        moments = pc.replace_substring(moments, " ", "T")
        joined = pc.binary_join_element_wise(
            prefixes.take(users[rows] % len(prefixes)), moments, ""
        )
        names[rows] = joined.to_numpy(zero_copy_only=False)
    return names
