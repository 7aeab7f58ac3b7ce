"""The one rule for when an item can be recommended, in training and in a refresh."""

import numpy as np
import pandas as pd


def publication_times(items: pd.DataFrame) -> np.ndarray:
    """[N] epoch seconds; infinity for a draft, and NaN where the item's first event decides.

    A draft has no title, or no date in a table that dates other items.
    """
    published = items["published"].to_numpy(float)
    undated = np.isnan(published)
    draft = (items["title"] == "").to_numpy() | (undated & ~undated.all())
    return np.where(draft, np.inf, published)


def valid_from(published: np.ndarray, first_seen: np.ndarray) -> np.ndarray:
    """[N]: from when each item is available, and from when its age runs."""
    return np.where(np.isnan(published), first_seen, published)


def valid_until(items: pd.DataFrame) -> np.ndarray:
    return items["expires"].fillna(np.inf).to_numpy(float)
