"""The one rule for when an item can be recommended, in training and in a refresh."""

import numpy as np
import pandas as pd

from rec_tag.data.clicks.click_log import UNLABELLED, ClickLog


def has_titles(items: pd.DataFrame) -> bool:
    return bool((items["title"] != "").any())


def lacks_title(items: pd.DataFrame) -> np.ndarray:
    """[N] mask of the items with no title, where others have one."""
    return (items["title"] == "").to_numpy() & has_titles(items)


def publication_times(items: pd.DataFrame) -> np.ndarray:
    """[N] epoch seconds; infinity for a draft, and NaN where the item's first event decides.

    A draft lacks a title or a date, in a table in which other items have one.
    """
    published = items["published"].to_numpy(float)
    undated = np.isnan(published)
    draft = lacks_title(items) | (undated & ~undated.all())
    return np.where(draft, np.inf, published)


def first_events(clicks: ClickLog) -> np.ndarray:
    """For each of the log's items, the moment after it was first shown or clicked; or infinity.

    An item in a history that the log doesn't date, as in MIND's files, is older than the log.
    """
    first, happened = np.full(len(clicks.items), np.inf), clicks.clicked.flat() != UNLABELLED
    times = np.repeat(np.nextafter(clicks.times, np.inf), clicks.candidates.lengths)
    np.minimum.at(first, clicks.candidates.flat()[happened], times[happened])
    if not clicks.continuous:
        first[clicks.history.longest().flat()] = -np.inf
    return first


def valid_from(published: np.ndarray, first_seen: np.ndarray) -> np.ndarray:
    """[N]: from when each item is available, and from when its age runs."""
    return np.where(np.isnan(published), first_seen, published)


def valid_until(items: pd.DataFrame) -> np.ndarray:
    return items["expires"].fillna(np.inf).to_numpy(float)
