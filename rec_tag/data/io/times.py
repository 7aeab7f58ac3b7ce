"""Event times, however they are spelled, as seconds since 1970 in UTC."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rec_tag.data.io.tables import Table
from rec_tag.data.read_options import DateOrder
from rec_tag.errors import DataError

_NUMBER = r"-?[0-9]+(\.[0-9]*)?([eE]\+?[0-9]{1,2})?"
_COMPACT_DATE = r"(19|20)[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]([0-9]{6})?"
_YEAR_FIRST = r"[0-9]{4}[-/.]?[0-9]"
_YEAR_LAST = (
    r"^(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)[-/.](?P<year>\d{4}|\d\d)"
    r"(?:,?[ T]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[AaPp][Mm])? ?(?:Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<zh>\d\d):?(?P<zm>\d\d)?)?)?$"
)
_MIND_SPELLING = r"[1-9][0-9]?/[1-9][0-9]?/[0-9]{4} [0-9]{1,2}:[0-9]{2}:[0-9]{2} [AP]M"
_SPREADSHEET_DAYS = (32_874, 73_051)  # 1990 and 2100, as spreadsheets count.
_MONTH_NAME = r"(?i)\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b.*\b[0-9]{4}\b"


def parse_times(table: Table, column: str, date_order: DateOrder) -> np.ndarray:
    """Return float64 epoch seconds, NaN for empty cells. A time with no offset counts as UTC."""
    cells = table.frame[column]
    if pd.api.types.is_datetime64_any_dtype(cells):
        return _seconds(pd.to_datetime(cells, utc=True))
    if cells.dtype != "str" and cells.dtype.kind not in "iuf":
        cells = pd.Series(table.strings(column))
    text = cells.astype("str").fillna("").str.strip()
    text = text.str.replace("\u202f", " ").str.replace("\xa0", " ")
    text = text[text != ""]

    seconds = np.full(len(table), np.nan)
    numeric = text.str.fullmatch(_NUMBER)
    if numeric.all() and text.str.fullmatch(_COMPACT_DATE).all():
        compact = text.str.pad(14, "right", "0")
        seconds[text.index] = _spelled(compact, "%Y%m%d%H%M%S")
    else:
        seconds[text.index[numeric]] = _from_epoch(text[numeric])
        _refuse_day_numbers(seconds[text.index[numeric]], text[numeric], table)
        dates = text[~numeric]
        iso, year_last = dates.str.match(_YEAR_FIRST), dates.str.match(_YEAR_LAST)
        seconds[dates.index[iso]] = _spelled(dates[iso].str.removesuffix(" UTC"), "ISO8601")
        seconds[dates.index[year_last]] = _from_year_last(dates[year_last], table, date_order)
        rest = dates[np.isnan(seconds[dates.index])]
        worded = rest[rest.str.contains(_MONTH_NAME) | rest.str.match(r"[0-9]{4}[-/].*[AP]M$")]
        seconds[worded.index] = _spelled(worded, "mixed")

    unread = text.index[~np.isfinite(seconds[text.index])]
    if len(unread):
        order = f" with --date-order {date_order}" if date_order else ""
        raise DataError(
            f"{table.where(unread[0])}: {text[unread[0]][:60]!r} in column {column} is not a "
            f"time{order}. Write times as 2024-01-31T09:30:00, or as seconds since 1970."
        )
    return seconds


def _seconds(times: pd.Series) -> np.ndarray:
    elapsed = times.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")
    return elapsed / np.timedelta64(1, "s")


def _spelled(text: pd.Series, form: str) -> np.ndarray:
    return _seconds(pd.to_datetime(text, format=form, utc=True, errors="coerce"))


def _from_epoch(text: pd.Series) -> np.ndarray:
    """1e11 is the year 5138 in seconds and 1973 in milliseconds, so size tells the unit."""
    values = pc.cast(pa.array(text), pa.float64()).to_numpy()
    return values / 1000.0 ** np.digitize(np.abs(values), [1e11, 1e14, 1e17])


def _refuse_day_numbers(numbers: np.ndarray, text: pd.Series, table: Table) -> None:
    first, last = _SPREADSHEET_DAYS
    if len(numbers) and first <= numbers.min() and numbers.max() <= last:
        raise DataError(
            f"{table.where(text.index[0])}: {text.iloc[0]!r} looks like a spreadsheet's count of "
            "days, not like seconds since 1970. Format that column as dates, and save it again."
        )


def _from_year_last(text: pd.Series, table: Table, order: DateOrder) -> np.ndarray:
    if text.empty:
        return np.empty(0)
    fields = pc.extract_regex(pa.array(text), _YEAR_LAST)
    day_first, month_first = _assemble(fields, "a", "b"), _assemble(fields, "b", "a")
    if order:
        return day_first if order == "day-first" else month_first

    only_day = text.index[np.isnan(month_first) & ~np.isnan(day_first)]
    only_month = text.index[np.isnan(day_first) & ~np.isnan(month_first)]
    if len(only_day) and len(only_month):
        raise DataError(
            f"{table.where(only_day[0])} has the day first ({text[only_day[0]]}) but "
            f"{table.where(only_month[0])} has the month first ({text[only_month[0]]}). "
            "No --date-order fits both: write all dates one way."
        )
    if len(only_month):
        return month_first
    differ = text.index[(day_first != month_first) & ~np.isnan(day_first)]
    if len(only_day) or not len(differ) or _has(fields, "mark", ".").all():
        return day_first
    # Australia spells day-first dates as MIND does, so trust it only if the order is the same.
    same_order = (np.diff(day_first[np.argsort(month_first)]) >= 0).all()
    if same_order and text.str.fullmatch(_MIND_SPELLING).all():
        return month_first
    raise DataError(
        f"{table.where(differ[0])}: {text[differ[0]]!r} could have the day or the month first. "
        "Say which with --date-order day-first or --date-order month-first."
    )


def _assemble(fields: pa.StructArray, day_field: str, month_field: str) -> np.ndarray:
    """Epoch seconds under one reading of the date; NaN where there is no such moment."""

    def number(name: str) -> np.ndarray:
        digits = pc.utf8_lpad(pc.struct_field(fields, name), 1, "0")
        return pc.cast(digits, pa.float64()).to_numpy()

    day, month, year, hour = map(number, (day_field, month_field, "year", "hour"))
    minute, second = number("minute"), number("second")
    year = year + np.select([year < 69, year < 100], [2000, 1900])
    months = ((year - 1970) * 12 + month - 1).astype(int).astype("datetime64[M]")
    dates = months + (day - 1).astype(int).astype("timedelta64[D]")
    valid = (month >= 1) & (month <= 12) & (dates.astype("datetime64[M]") == months)
    valid &= (hour < 24) & (minute < 60) & (second < 61)

    hour = np.where(_has(fields, "half", ""), hour, hour % 12 + 12 * _has(fields, "half", "pm"))
    offset = np.where(_has(fields, "sign", "-"), -60, 60) * (60 * number("zh") + number("zm"))
    seconds = dates.astype(int) * 86_400 + hour * 3600 + minute * 60 + second - offset
    return np.where(valid, seconds, np.nan)


def _has(fields: pa.StructArray, name: str, value: str) -> np.ndarray:
    return np.asarray(pc.equal(pc.ascii_lower(pc.struct_field(fields, name)), value))
