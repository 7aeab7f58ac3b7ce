"""Lengths of time as users write them, and points in time as messages show them."""

import re
from datetime import timedelta

import numpy as np

from rec_tag.errors import OptionError

HOUR = 3600.0
DAY = 24 * HOUR
_UNITS = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1.0),
    **dict.fromkeys(("m", "min", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hour", "hours"), HOUR),
    **dict.fromkeys(("d", "D", "day", "days"), DAY),
    **dict.fromkeys(("w", "W", "week", "weeks"), 7 * DAY),
    "H": HOUR,
}


def read_duration(value: str | timedelta, flag: str) -> float:
    """In seconds. A bare number has no unit, and `1M` could be a minute or a month."""
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
    else:
        match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([A-Za-z]+)\s*", str(value))
        seconds = float(match[1]) * _UNITS.get(match[2], 0) if match else 0
    if seconds <= 0:
        raise OptionError(
            f"{flag} can't be {value!r}. Write a length of time, such as 30m, 1h or 2d."
        )
    return seconds


def format_time(seconds: float) -> str:
    if not np.isfinite(seconds):
        return "the start"
    return f"{np.datetime64(int(seconds), 's')} UTC".replace("T", " ", 1)
