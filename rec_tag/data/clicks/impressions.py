"""Grouping events into impressions, each with its user's history."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rec_tag.data.clicks.click_log import MAX_CANDIDATES, ClickLog
from rec_tag.data.clicks.logged import LoggedClicks
from rec_tag.data.clicks.ragged import PAD, RaggedArray
from rec_tag.errors import DataError

ABSENT = -1  # The number of an empty user or impression id, and of an unknown item.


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
    """`events` has a time, a label `clicked`, and the numbers user, item, id and impression."""
    rows, click_rows = len(events), _distinct_clicks(events)
    copies = int((events["clicked"] == 1).sum()) - len(click_rows)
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

    titled = (items["title"] != "").to_numpy()[events["item"]]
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
        logged=logged,
        continuous=True,
    )


def _distinct_clicks(events: pd.DataFrame) -> pd.DataFrame:
    """Where files overlap, a row comes twice. Rows with no user may be alike by chance."""
    clicks = events.loc[events["clicked"] == 1, ["user", "item", "time"]]
    return clicks[~clicks.duplicated() | (clicks["user"] == ABSENT)]


def _pairs(events: pd.DataFrame, owner: str) -> np.ndarray:
    """One number for each pair of that column and an item."""
    return (events[owner].to_numpy(np.int64) << 32) + events["item"].to_numpy()


def _histories(clicks: pd.DataFrame, users: np.ndarray, times: np.ndarray) -> RaggedArray:
    """For each impression, its user's first click on each item, strictly before its time."""
    moments = np.unique(clicks["time"])

    def positions(users: np.ndarray, times: np.ndarray) -> np.ndarray:
        """One number that sorts by user and then by time."""
        return users.astype(np.int64) * (len(moments) + 1) + np.searchsorted(moments, times)

    clicked_at = positions(clicks["user"].to_numpy(), clicks["time"].to_numpy())
    order = np.argsort(clicked_at)
    ties = np.cumsum(np.diff(clicked_at[order], prepend=0) != 0)  # These go in the items' order.
    order = order[np.argsort((ties << 32) + clicks["item"].to_numpy()[order], kind="stable")]
    order = order[~pd.Series(_pairs(clicks, "user")[order]).duplicated()]
    clicked_at = clicked_at[order]

    first_clicks = np.searchsorted(
        clicked_at, np.arange(-1, users.max(initial=0) + 1) * (len(moments) + 1)
    )
    shown_at, stops = positions(users, times), np.empty(len(users), np.int64)
    in_order = np.argsort(shown_at)  # Searching for sorted keys is several times quicker.
    stops[in_order] = np.searchsorted(clicked_at, shown_at[in_order])
    return RaggedArray(clicks["item"].to_numpy(np.int32)[order], first_clicks[users + 1], stops)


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
