"""Click logs as analytics tools export them."""

import json
from datetime import datetime

import fsspec
import pandas as pd
import polars as pl
import pytest

from rec_tag.data.clicks.items import read_items
from rec_tag.data.clicks.reader import (
    read_clicks,
    read_events_alone,
    read_time,
    read_user_ids,
    stream_clicks,
)
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError, OptionError
from tests.click_files import plain
from tests.table_files import workbook

ITEMS = pd.DataFrame({"item": ["1", "2", "3"], "title": ["One", "Two", "Three"]})
EVENTS = pd.DataFrame({"user": list("7778"), "item": list("1231"), "time": [10, 20, 20, 30]})
ALL_CLICKS = [([], {"1": 1}), (["1"], {"2": 1, "3": 1}), ([], {"1": 1})]
ONE_NON_CLICK = [([], {"1": 1}), (["1"], {"2": 0, "3": 1}), ([], {"1": 1})]


def read(events, remembered=None, items=ITEMS, **options):
    return read_clicks(events, ReadOptions(items=items, **options), remembered)


def test_kinds_are_named_counted_and_remembered(caplog):
    caplog.set_level("INFO", "rec_tag")
    events = EVENTS.assign(event=["Like", "view", "share", "dislike"])
    with pytest.raises(DataError, match=r"'like' \(1\), 'view' \(1\).*--clicks"):
        read(events, columns="clicked=event")
    log = read(events, columns="clicked=event", clicks=("like", "share"), non_clicks=("view",))
    assert "Left out 1 events of other kinds: 'dislike' (1)" in caplog.text
    remembered = json.loads(json.dumps(log.columns))
    assert plain(log) == plain(read(events, remembered)) == ONE_NON_CLICK[:2]
    assert plain(read(EVENTS.assign(clicked=[1, 0, 1, 1]), remembered)) == ONE_NON_CLICK
    assert plain(read(EVENTS, remembered, columns="clicked=")) == ALL_CLICKS
    with pytest.raises(DataError, match="is of the kind liked"):
        read(events, columns="clicked=event", clicks=("liked",))
    with pytest.raises(OptionError, match="--columns clicked=NAME"):
        read(events, clicks=("like",))


@pytest.mark.parametrize("cells", [[1, -1, 1, 1], [3, 0, 1, 12], ["2.0", "0.0", "1.0", "1.0"]])
def test_signs_and_counts_are_read(cells):
    assert plain(read(EVENTS.assign(clicked=cells))) == ONE_NON_CLICK


def test_ratings_are_not_counts():
    events = EVENTS.assign(rating=[5, 1, 4.0, 5])
    with pytest.raises(DataError, match="--clicks"):
        read(events, columns="clicked=rating")
    log = read(events, columns="clicked=rating", clicks=("4", "5.0"), non_clicks=("1",))
    assert plain(log) == ONE_NON_CLICK


@pytest.mark.parametrize(
    "column",
    [
        {"x": ["view", "click", "view", "share"]},
        {"x": ["page_view", "add_to_cart", "page_view", "scroll"]},
        {"x": [1, -1, 1, 1]},
        {"event_type": [1, 2, 3, 1]},
        {"Rating": [4.5, 1, 3, 5]},
        {"behavior": ["pv", "fav", "pv", "pv"]},
        {"x": ["itemViewed", "itemClicked"] * 2},
        {"status": ["opened", "dismissed"] * 2},
        {"feedback_value": ["good", "bad"] * 2},
        {"click_count": [0, 1, 2, 3]},
        {"type": [1, 2, 3, 1]},
        {"label": [0] * 4},
    ],
)
def test_a_column_of_feedback_stops_a_run_that_would_take_every_row_for_a_click(column):
    with pytest.raises(DataError, match=f"--columns clicked={next(iter(column))}"):
        read(EVENTS.assign(**column))
    assert plain(read(EVENTS.assign(**column), columns="clicked=")) == ALL_CLICKS


def test_other_columns_stop_nothing():
    others = {"event": "view", "device_type": list("abab"), "position": [1, 2, 3, 1]}
    others |= {
        "operating_system": ["ios", "android"] * 2,
        "user_type": ["free", "paid"] * 2,
        "type": ["article", "video"] * 2,
        "widget": ["most_read", "most_shared"] * 2,
        "clicks": [1, 2, 3, 1],
        "scroll_rate": [0.5, 0.25] * 2,
    }
    assert plain(read(EVENTS.assign(**others, extra=[{"a": 1}] * 4))) == ALL_CLICKS


def test_a_column_that_the_model_learned_from_must_be_there():
    remembered = read(EVENTS.assign(label=[1, 0, 1, 1]), columns="clicked=label").columns
    with pytest.raises(DataError, match="no column 'label'"):
        next(stream_clicks(EVENTS.assign(y=1), ReadOptions(items=ITEMS), remembered, False))


def test_one_joined_table_has_the_items_too(tmp_path):
    joined = EVENTS.assign(id=range(4), title=["One", "Two", "Three", ""])
    joined.to_csv(tmp_path / "export.csv", index=False)
    for source in (joined, pl.from_pandas(joined), tmp_path / "export.csv"):
        log = read(source, items=None)
        assert plain(log) == ALL_CLICKS
        assert log.items[["item", "title"]].equals(ITEMS)


def test_items_need_no_titles_unless_a_column_looks_like_them():
    assert read(EVENTS, items=None).items["title"].tolist() == ["", "", ""]
    items = ITEMS[["item"]].assign(name=["Red shoes", "Blue hat", "Green scarf"])
    with pytest.raises(DataError, match="--columns title=name"):
        read(EVENTS, items=items)
    assert plain(read(EVENTS, items=items, columns="title=")) == ALL_CLICKS


def test_rows_with_no_user_are_each_counted_and_are_nobodys_history():
    log = read(EVENTS.assign(user=[None, "NULL", " ", "(not set)"]))
    assert plain(log) == [([], {item: 1}) for item in "1231"]
    assert log.users.tolist() == [""] * 4


def test_many_clicks_on_unknown_items_stop_training_alone():
    events = EVENTS.assign(item=["1", "2?utm_source=x", "3", "1"])
    with pytest.raises(DataError, match=r"'2\?utm_source=x'.*as '2'.*25%.*--unknown-items skip"):
        read(events)
    expected = [([], {"1": 1}), (["1"], {"3": 1}), ([], {"1": 1})]
    assert plain(read(events, unknown_items="skip")) == plain(read(events, {})) == expected
    assert plain(read(events.assign(clicked=[1, 0, 1, 1]), unknown_items="skip")) == expected


def test_ids_that_became_floats_are_the_same_ids():
    events = EVENTS.assign(user=["7", "7.0", "7", "8"], item=["1.0", "2.0", "3", "1"])
    assert plain(read(events, items=ITEMS.assign(item=["1", "2", "3.0"]))) == ALL_CLICKS


def test_times_that_say_nothing_are_refused():
    with pytest.raises(DataError, match="the same time"):
        read(EVENTS.assign(time="0001-01-01 00:00:00 +0000 UTC"))
    with pytest.raises(DataError, match="row 3 has no real time"):
        read(EVENTS.assign(time=[*["2024-01-31"] * 3, "0001-01-01"]))
    with pytest.raises(DataError, match=r"only 1 and 0.*--columns published="):
        read_items(ReadOptions(items=ITEMS.assign(published=[1, 0, 1])), {})


def test_files_with_no_header_and_a_long_delimiter(tmp_path):
    for name, table in {"ratings.dat": EVENTS, "movies.dat": ITEMS}.items():
        rows = table.astype(str).to_numpy()
        (tmp_path / name).write_text("".join(f"{'::'.join(row)}\n" for row in rows))
    options = {"delimiter": "::", "header": tuple(EVENTS)}
    events, items = tmp_path / "ratings.dat", tmp_path / "movies.dat"
    with pytest.raises(DataError, match="--items-header"):
        read(events, items=items, **options)
    assert plain(read(events, items=items, items_header=tuple(ITEMS), **options)) == ALL_CLICKS
    ITEMS.to_csv(tmp_path / "items.csv", index=False)
    assert plain(read(events, items=None, **options)) == ALL_CLICKS


def test_two_sheets_of_one_workbook(tmp_path):
    sheets = {
        name: [list(table), *table.to_numpy()] for name, table in [("e", EVENTS), ("i", ITEMS)]
    }
    (path := tmp_path / "log.xlsx").write_bytes(workbook(**sheets))
    assert plain(read(path, items=None, sheet="e", items_sheet="i")) == ALL_CLICKS


@pytest.mark.parametrize("path", ["", "/events", "/events/*.parquet"])
def test_a_url_with_the_events_in_parts(path):
    files = {f"events/part-{n}.parquet": EVENTS[n : n + 2].to_parquet() for n in (0, 2)}
    files["items.csv"] = ITEMS.to_csv().encode()
    fsspec.filesystem("memory").pipe({f"/log/{name}": data for name, data in files.items()})
    assert plain(read(f"memory://log{path}", items=None)) == ALL_CLICKS


def test_events_alone_need_no_items_and_may_be_none(tmp_path):
    assert plain(read_events_alone(EVENTS, ReadOptions(), {})) == ALL_CLICKS
    (tmp_path / "events.csv").write_text("user,item,time,clicked\n")
    for source in (tmp_path, EVENTS[:0]):
        assert plain(read_events_alone(source, ReadOptions(), {})) == []


@pytest.mark.parametrize("content", ["7\n\nu 8\n7.0\n", "User\n7\nu 8\n", "age,uid\n1,7\n2,u 8\n"])
def test_a_file_of_users(tmp_path, content):
    (path := tmp_path / "users.txt").write_text(content)
    assert read_user_ids(path, ReadOptions(), {"user": "uid"}) == ["7", "u 8"]


def test_a_time_as_an_option():
    for value in (
        "2024-01-01",
        1704067200,
        datetime(2024, 1, 1),
        pd.Timestamp("2024-01-01T00:00Z"),
    ):
        assert read_time(value, "--at") == 1704067200
    with pytest.raises(OptionError, match="--at can't be 'soon'"):
        read_time("soon", "--at")


@pytest.mark.parametrize("column", [{"label": [5, 1, 4, 5]}, {"behavior_type": [1, 1, 1, 4]}])
def test_numbered_kinds_and_ratings_are_not_counts_under_any_name(column):
    [(name, cells)] = column.items()
    with pytest.raises(DataError, match="--clicks"):
        read(EVENTS.assign(**column), columns=f"clicked={name}")
    assert plain(read(EVENTS.assign(plays=cells), columns="clicked=plays")) == ALL_CLICKS


def test_kinds_that_are_left_out_need_no_item():
    login = pd.DataFrame({"user": ["7"], "time": 5, "event": "login"})
    events = pd.concat([login, EVENTS.merge(ITEMS).assign(event="like")])
    options = {"columns": "clicked=event", "clicks": ("like",)}
    for items in (ITEMS, None):
        assert plain(read(events, items=items, **options)) == ALL_CLICKS
    assert len(read_events_alone(events, ReadOptions(**options), {}).items) == 3


def test_a_view_of_a_deleted_item_stops_nothing():
    assert plain(read(EVENTS.assign(item=list("1239"), clicked=[1, 0, 1, 0]))) == ONE_NON_CLICK[:2]
