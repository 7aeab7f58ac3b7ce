"""Event times, however they are spelled, as seconds since 1970 in UTC."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rec_tag.data.io.cells import NULLS
from rec_tag.data.io.table import Table
from rec_tag.data.read_options import DateOrder
from rec_tag.errors import DataError, OptionError

SECONDS = "seconds"  # The time format under which every number is taken as it stands.

_NUMBER = r"-?[0-9]+(\.[0-9]*)?([eE]\+?[0-9]{1,2})?"
_MONTH, _DAY, _HOUR = "(0[1-9]|1[0-2])", "(0[1-9]|[12][0-9]|3[01])", "([01][0-9]|2[0-3])"
_COMPACT = rf"(19|20)[0-9]{{2}}{_MONTH}{_DAY}({_HOUR}([0-5][0-9]){{0,2}})?"
_YEAR_FIRST = r"[0-9]{4}([-/.]|[0-9]{4}[T ])"
_ANY_ORDER = (
    r"^(?P<date>\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d))(?:,?[ T]+(?P<clock>\d\d?:\d\d(?::\d\d"
    r"(?:\.\d+)?)? ?(?:[AaPp][Mm])?) ?(?:Z|UTC|GMT)?(?P<zone>[-+]\d\d:?(?:\d\d)?)?)?$"
)
_MONTH_NAME = r"(?i)\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b.*\b[0-9]{4}\b"
_ORDERS = {
    "day-first": ("%d/%m/%Y", "%d/%m/%y"),
    "month-first": ("%m/%d/%Y", "%m/%d/%y"),
    "year-first": ("%y/%m/%d",),
}
_EARLIEST_EPOCH = 1e8  # 1973. Smaller numbers can only count from a start of their own.
_NOT_SECONDS = {
    r"(3[3-9]|[4-6][0-9]|7[0-2])[0-9]{3}": "a spreadsheet's count of days",  # From 1990 to 2099.
    r"(19|20)[0-9]{2}": "a year",
    rf"(19|20)[0-9]{{2}}{_MONTH}": "a year and a month",
    rf"[0-9]{{2}}{_MONTH}{_DAY}{_HOUR}?": "a date with a short year",
}


def parse_times(
    table: Table, column: str, date_order: DateOrder = None, time_format: str | None = None
) -> np.ndarray:
    """Return float64 epoch seconds, NaN for empty cells. A time with no offset counts as UTC.

    Cells that don't fit the `time_format` are read as usual, since it may be for another column.
    """
    cells = table.frame[column]
    if pd.api.types.is_datetime64_any_dtype(cells):
        return _seconds(pd.to_datetime(cells, utc=True))
    if cells.dtype == "str" and not time_format:
        for zone in (None, "UTC"):  # Arrow reads strict ISO 8601 twenty times faster than pandas.
            with suppress(pa.ArrowInvalid):
                kind, strings = pa.timestamp("us", zone), pa.array(cells)
                strings[:100].cast(kind)  # A failure costs more than a success.
                return _seconds(strings.cast(kind).to_pandas())
    if cells.dtype != "str" and cells.dtype.kind not in "iuf":
        cells = pd.Series(table.strings(column))
    text = cells.astype("str").fillna("").str.strip()
    missing = text.isin(["", *NULLS, *map(str.upper, NULLS), "None", "NaN", "NaT"])
    text = text[~missing] if missing.any() else text
    seconds = np.full(len(table), np.nan)

    def unread() -> pd.Series:
        missing = np.isnan(seconds[text.index])
        return text if missing.all() else text[missing]

    if time_format not in (None, SECONDS):
        seconds[text.index] = _formatted(text, str(time_format))
    rest = unread()
    numeric = rest.str.fullmatch(_NUMBER)
    numbers, dates = rest if numeric.all() else rest[numeric], rest[~numeric]
    seconds[dates.index] = _from_dates(dates, table, date_order)
    if time_format == SECONDS:
        seconds[numbers.index] = numbers.astype(float)
    else:
        seconds[numbers.index] = _from_numbers(numbers, len(numbers) == len(text), table, column)

    if len(rest := unread()):
        order = f" with --date-order {date_order}" if date_order else ""
        raise DataError(
            f"{table.where(rest.index[0])}: {rest.iloc[0][:60]!r} in column {column} is not a "
            f"time{order}. Write times as 2024-01-31T09:30:00 or as seconds since 1970, or give "
            "their form with --time-format, such as '%d %b %y', or 'seconds' for any number."
        )
    return seconds


def _seconds(times: pd.Series) -> np.ndarray:
    elapsed = times.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")
    return elapsed / np.timedelta64(1, "s")


def _parsed(text: pd.Series, *forms: str) -> np.ndarray:
    """Each cell under the first of the `forms` that fits it, or else NaN."""
    codes, values = pd.factorize(text)
    seconds = np.full(len(values), np.nan)
    for form in forms:
        rest = pd.Series(values[unread := np.isnan(seconds)])
        seconds[unread] = _seconds(pd.to_datetime(rest, format=form, utc=True, errors="coerce"))
    return seconds[codes]


def _formatted(text: pd.Series, time_format: str) -> np.ndarray:
    try:
        if "%" not in time_format:
            raise ValueError("it has no code such as %Y, and is not 'seconds'")
        return _parsed(text, time_format)
    except (ValueError, re.error) as error:
        raise OptionError(f"--time-format can't be {time_format!r}: {error}.") from None


def _from_numbers(text: pd.Series, alone: bool, table: Table, column: str) -> np.ndarray:
    """Dates such as 20240131, or counts since 1970. NaN for a number unlike the other times."""
    if text.empty:
        return np.empty(0)
    compact = text.str.removesuffix(".0").str.fullmatch(_COMPACT)
    if compact.mean() > 0.9 or (compact.mean() > 0.5 and text[compact].str.len().max() < 9):
        digits = text.str.removesuffix(".0").str.pad(14, "right", "0")
        return np.where(compact, _parsed(digits, "%Y%m%d%H%M%S"), np.nan)
    values = pc.cast(pa.array(text), pa.float64()).to_numpy()
    if alone and values.max() < _EARLIEST_EPOCH:
        for form, what in _NOT_SECONDS.items():
            if text.str.fullmatch(rf"{form}(\.[0-9]*)?").mean() > 0.9:
                raise DataError(
                    f"{table.where(text.index[0])}: {text.iloc[0]!r} in column {column} looks like "
                    f"{what}. Save that column as dates, or give --time-format: '%Y' for years, "
                    "'%y%m%d' and the like for dates, or 'seconds' for seconds."
                )
        return values
    # 1e11 is the year 5138 in seconds and 1973 in milliseconds, so size tells the unit.
    seconds = values / 1000.0 ** np.digitize(values, [1e11, 1e14, 1e17])
    return np.where((seconds >= _EARLIEST_EPOCH) & (seconds < 1e11), seconds, np.nan)


def _from_dates(text: pd.Series, table: Table, order: DateOrder) -> np.ndarray:
    if text.empty:
        return np.empty(0)
    text = text.str.replace("\u202f", " ").str.replace("\xa0", " ")
    seconds = np.full(len(text), np.nan)
    iso, any_order = (text.str.match(form).to_numpy() for form in (_YEAR_FIRST, _ANY_ORDER))
    seconds[iso] = _parsed(text[iso].str.removesuffix(" UTC"), "ISO8601")
    seconds[any_order] = _from_any_order(text[any_order], table, order)
    unread = np.flatnonzero(np.isnan(seconds))
    worded = unread[text.iloc[unread].str.contains(rf"{_MONTH_NAME}|^[0-9]{{4}}[-/].*[AP]M$")]
    # JavaScript's GMT+0100 is ahead of UTC, but dateutil takes it to be behind.
    offsets = text.iloc[worded].str.replace(
        r"(?:GMT|UTC)([-+][\d:]+)(?: \(.*\))?", r"\1", regex=True
    )
    seconds[worded] = _parsed(offsets, "mixed")
    return seconds


def _from_any_order(text: pd.Series, table: Table, order: DateOrder) -> np.ndarray:
    """Dates such as 01/02/03, in the one order that fits them all."""
    if text.empty:
        return np.empty(0)
    fields = pc.extract_regex(pa.array(text), _ANY_ORDER)
    dates, clocks, zones = (pc.struct_field(fields, place).to_pandas() for place in range(3))
    orders: list[str] = [order] if order else list(_ORDERS)
    if not order and dates.str.contains(".", regex=False).all():
        orders.remove("month-first")  # No country writes that with dots.
    dates = dates.str.replace("[-.]", "/", regex=True)
    days = {each: _parsed(dates, *_ORDERS[each]) for each in orders}
    best = _only_order(days, text, table)
    clocks = "1970-01-01 " + clocks.str.strip().replace("", "0:00") + zones
    return days[best] + _parsed(clocks, "ISO8601", "%Y-%m-%d %I:%M:%S %p", "mixed")


def _only_order(days: dict[str, np.ndarray], text: pd.Series, table: Table) -> str:
    """The order under which most of the dates exist, unless another makes as much sense."""
    fits = {order: ~np.isnan(days[order]) for order in days}
    best, *others = sorted(days, key=lambda order: -fits[order].sum())

    def example(order: str, unlike: str) -> tuple[int, str]:
        row = int((fits[order] & ~fits[unlike]).argmax())
        place = table.where(text.index[row])
        return row, f"{place} has the {order.replace('-', ' ')} ({text.iloc[row]})"

    for other in others:
        if (fits[other] & ~fits[best]).any():
            (_, one), (_, two) = sorted([example(best, other), example(other, best)])
            raise DataError(f"{one} but {two}. No --date-order fits both: write all dates one way.")
    rivals = [other for other in others if (fits[other] == fits[best]).all()]
    differ = np.any([(days[order] != days[best]) & fits[best] for order in (best, *rivals)], axis=0)
    if differ.any():
        row = int(differ.argmax())
        raise DataError(
            f"{table.where(text.index[row])}: {text.iloc[row]!r} could be read in more than one "
            f"way. Say which with --date-order {' or --date-order '.join([best, *rivals])}."
        )
    return best
