from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rec_tag.data.io.times import parse_times
from rec_tag.errors import DataError
from tests.table_files import read_table


def parse(cells, order=None):
    return parse_times(read_table(pd.DataFrame({"time": cells}), expected=[]), "time", order)


def at(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "cell",
    [
        "2019-11-13T12:01:13",
        " 2019-11-13 12:01:13.000 UTC",
        "2019-11-13T12:01:13Z",
        "2019-11-13T17:31:13+05:30",
        "2019-11-13T07:01:13-0500",
        "2019/11/13 12:01:13",
        "20191113120113",
        "20191113 12:01:13",
        "Wed Nov 13 2019 13:01:13 GMT+0100 (Central European Standard Time)",
        "1573646473",
        "1.573646473e9",
        1573646473.0,
        1573646473000,
        1573646473000000,
        1573646473000000000,
        "11/13/2019 12:01:13 PM",
        "11/13/19 12:01:13\u202fpm",
        "13/11/2019 13:01:13 +01:00",
        "13.11.2019, 12:01:13",
        "Wed, 13 Nov 2019 12:01:13 GMT",
        datetime(2019, 11, 13, 12, 1, 13),
        pd.Timestamp("2019-11-13 21:01:13+09:00"),
    ],
)
def test_every_spelling_is_the_same_moment(cell):
    np.testing.assert_allclose(parse([cell, None]), [at(2019, 11, 13, 12, 1, 13), np.nan], 0, 1e-3)


def test_spellings_may_be_mixed_and_an_offset_stays_in_its_row():
    cells = ["2024-01-01T02:00+02:00", "2024-01-01", 1704067200, datetime(2024, 1, 1)]
    assert parse(cells).tolist() == [at(2024, 1, 1)] * 4


def test_twelve_am_is_midnight():
    times = parse(["11/9/2019 12:01:13 AM", "11/10/2019 1:00:00 PM"], "month-first")
    assert times.tolist() == [at(2019, 11, 9, 0, 1, 13), at(2019, 11, 10, 13)]


def test_one_date_settles_the_order_for_its_column():
    assert parse(["01/02/2024", "13/02/2024"])[0] == at(2024, 2, 1)
    assert parse(["01/02/2024", "02/13/2024"])[0] == at(2024, 1, 2)


def test_the_option_settles_the_order():
    assert parse(["01/02/2024"], "day-first")[0] == at(2024, 2, 1)
    assert parse(["01/02/2024"], "month-first")[0] == at(2024, 1, 2)


@pytest.mark.parametrize(
    ("cells", "order", "message"),
    [
        (["01/01/2024", "01/02/2024"], None, "row 1.*--date-order day-first"),
        (["1/2/2024 1:00:00 AM", "2/1/2024 1:00:00 AM"], None, "--date-order day-first"),
        (["13/02/2024", "02/13/2024"], None, "row 0 has the day first.*row 1 has the month"),
        (["13/02/2024"], "month-first", "not a time with --date-order month-first"),
        (["2024-01-01", "soon"], None, "row 1: 'soon' in column time"),
        (["30/02/2024"], None, "not a time"),
        (["2024-02-30"], None, "not a time"),
        (["12:30"], None, "not a time"),
        (["now"], None, "not a time"),
    ],
)
def test_what_is_unclear_is_refused(cells, order, message):
    with pytest.raises(DataError, match=message):
        parse(cells, order)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.datetimes(datetime(1975, 1, 1), datetime(2200, 1, 1)), max_size=5))
def test_any_times_written_out_are_read_back(times):
    expected = [time.replace(microsecond=0, tzinfo=UTC).timestamp() for time in times]
    forms = {"%Y-%m-%d %X": None, "%d/%m/%Y %X": "day-first", "%m/%d/%Y %I:%M:%S %p": "month-first"}
    for form, order in forms.items():
        assert parse([time.strftime(form) for time in times], order).tolist() == expected


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.text("0123456789/-.: TZ+eAPMJan", max_size=20) | st.text(), max_size=3))
def test_any_cells_give_times_or_our_error(cells):
    try:
        times = parse(cells)
    except DataError as error:
        assert "the DataFrame, row" in str(error)
    else:
        assert np.isnan(times).tolist() == [not cell.strip() for cell in cells]


def test_a_spreadsheets_day_numbers_are_not_taken_for_seconds():
    with pytest.raises(DataError, match="count of days"):
        parse(["45292.5", "45293"])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["14-11-2023 22:14", "81"], "row 1: '81' in column time is not a time"),
        ([1700000000, 0], "row 1: '0'"),
        ([20240131, 20240201, 81], "row 2: '81'"),
        ([1995, 2004], "looks like a year"),
        ([202401, 202402], "a year and a month"),
        ([14102100, 14102223], "a date with a short year"),
        (["24-01-31", "24-02-01"], "--date-order day-first or --date-order year-first"),
        (["1/2/2024 9:00:00 AM"], "--date-order day-first or --date-order month-first"),
    ],
)
def test_not_every_number_is_a_time_and_no_order_is_assumed(cells, message):
    with pytest.raises(DataError, match=message):
        parse(cells)


def test_short_and_unusual_forms():
    assert parse(["24-01-31"], "year-first")[0] == at(2024, 1, 31)
    assert parse(["2024013112", "202401311230"]).tolist() == [
        at(2024, 1, 31, 12),
        at(2024, 1, 31, 12, 30),
    ]
    table = read_table(pd.DataFrame({"year": [1995], "count": [45292], "log": "31/Jan/24:09"}))
    assert parse_times(table, "year", time_format="%Y")[0] == at(1995, 1, 1)
    assert parse_times(table, "count", time_format="seconds")[0] == 45292
    assert parse_times(table, "log", time_format="%d/%b/%y:%H")[0] == at(2024, 1, 31, 9)


def test_a_printed_null_is_no_time():
    assert np.isnan(parse(["2024-01-31", "NULL", r"\N", "NaT"])).tolist() == [
        False,
        True,
        True,
        True,
    ]
