"""Rows that would distort a click log's counts: those of bots, and strays from the future."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd

from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.durations import HOUR, format_time
from rec_tag.progress import logger

# A bot has more impressions than this, and several times as many as nearly all other users.
BOT_IMPRESSIONS, BOT_FACTOR = 200, 5
# More rows in the future than this are a time zone or a simulation, and no strays.
MAX_STRAYS, MAX_STRAY_SHARE = 3, 0.01


def without_outliers(clicks: ClickLog) -> ClickLog:
    return _without_bots(_without_strays(clicks))


def last_believable_time(clicks: ClickLog) -> float:
    """Later rows are strays: they are few, and far ahead of both the clock and the other rows."""
    now = time.time()
    times = np.r_[now, np.sort(_times_after(clicks, now))]
    if not len(gaps := np.flatnonzero(np.diff(times) > HOUR)):
        return np.inf
    most = min(max(MAX_STRAYS, MAX_STRAY_SHARE * len(clicks)), len(clicks) - 1)
    return times[gaps[0]] + HOUR if len(times) - 1 - gaps[0] <= most else np.inf


def _times_after(clicks: ClickLog, time: float) -> np.ndarray:
    """Of the impressions, and of the repeats and dislikes that are in none."""
    shown, done = (times[times > time] for times in (clicks.times, clicks.interactions.times))
    return np.r_[shown, np.setdiff1d(done, shown)]


def _without_strays(clicks: ClickLog) -> ClickLog:
    """One such event would be the log's end, and the latest of its validation data."""
    last = last_believable_time(clicks)
    if not len(strays := _times_after(clicks, last)):
        return clicks
    logger.warning(
        f"Left out {len(strays):,} impressions of {clicks.source} that are dated in the future, "
        f"as late as {format_time(strays.max())}."
    )
    return replace(clicks.around(last)[0], logged=clicks.logged.take(clicks.logged.times <= last))


def _without_bots(clicks: ClickLog) -> ClickLog:
    """Without the users who have far more impressions than any person."""
    counts = pd.Series(clicks.users).value_counts().drop("", errors="ignore")
    usual = counts.quantile(0.99, interpolation="lower")
    bots = counts[(counts > BOT_IMPRESSIONS) & (counts > BOT_FACTOR * usual)]
    if not len(bots):
        return clicks
    logger.info(
        f"Left out {len(bots):,} of {len(counts):,} users as bots. The busiest has "
        f"{bots.iloc[0]:,} impressions, where 99% of the users have at most {usual:,.0f}."
    )
    shown, done = (
        np.flatnonzero(~pd.Series(users).isin(bots.index))
        for users in (clicks.users, clicks.interactions.users)
    )
    return replace(clicks.take(shown), interactions=clicks.interactions.take(done))
