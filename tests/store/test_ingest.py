"""A log that went through `rec-tag ingest` reads as its files do."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from rec_tag.cli.main import main
from rec_tag.data.clicks.reader import read_clicks, read_events_alone
from rec_tag.data.clicks.sample import click_sample
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import StorageError
from rec_tag.store import Store
from rec_tag.store.rows import Event
from tests.stores import DATABASES, new_address

EVENTS = """\
customer,sku,day,action
1,A,01/02/2024,Buy
1,B,01/02/2024,view
1,B,01/02/2024,view
,B,02/02/2024,buy
2,A,03/02/2024,wish
2,,03/02/2024,login
1,A,04/02/2024,return
2,C,05/02/2024,buy
2,C,06/02/2024,buy
"""
ITEMS = "sku,name,Price,brand\nA,Red mug,3.5,Acme\nB,Blue mug,4,Acme\nC,Tea pot,,Zed\n"
OPTIONS = {
    "columns": "user=customer,item=sku,time=day,clicked=action,title=name",
    "date_order": "day-first",
    "clicks": ("view", "buy"),
    "dislikes": ("return",),
    "goal": ("buy",),
    "seen": "include",
}
FLAGS = [
    f"--{name.replace('_', '-')}={value if isinstance(value, str) else ','.join(value)}"
    for name, value in OPTIONS.items()
]


@pytest.fixture
def log(tmp_path):
    (tmp_path / "log").mkdir()
    (tmp_path / "log/events.csv").write_text(EVENTS)
    (tmp_path / "log/items.csv").write_text(ITEMS)
    return tmp_path / "log"


def ingest(store, *arguments):
    return main(["ingest", f"--store={store}", *map(str, arguments)])


def done(clicks):
    each = clicks.interactions
    return [
        *zip(
            each.users,
            clicks.items["item"][each.items],
            each.times,
            each.kinds,
            each.is_goal,
            strict=True,
        )
    ]


@pytest.mark.parametrize("database", DATABASES)
def test_a_shops_log_reads_the_same_with_no_flags(database, log, tmp_path, capsys):
    store, from_files = (
        new_address(database, tmp_path),
        read_clicks(log, ReadOptions(**OPTIONS), None),
    )
    assert ingest(store, "--data", log, *FLAGS) == ingest(store, "--data", log, *FLAGS) == 0
    first, again = capsys.readouterr().out.splitlines()
    assert "Stored 8 events and 3 items" in first and "Stored 0 events" in again
    for options, remembered in [({}, None), (OPTIONS, None), ({}, from_files.columns)]:
        from_store = read_clicks(store, ReadOptions(**options), remembered)
        assert from_store.fingerprint() == from_files.fingerprint()
    assert done(read_events_alone(store, ReadOptions(), from_files.columns)) == done(from_files)


def test_impressions_and_dates_survive(tmp_path):
    events, items = click_sample(20, 60, titles=30)
    events.to_csv(tmp_path / "events.csv", index=False)
    items.sort_values("item").to_csv(tmp_path / "items.csv", index=False)
    assert ingest(tmp_path / "site.db", "--data", tmp_path) == 0
    logs = (read_clicks(each, ReadOptions(), None) for each in (tmp_path, tmp_path / "site.db"))
    assert len({each.fingerprint() for each in logs}) == 1


def test_an_event_with_no_kind_is_a_click_and_may_come_before_its_item(log, tmp_path):
    ingest(address := tmp_path / "site.db", "--data", log, *FLAGS)
    with Store(address) as store:
        store.add_events([Event("3", "A", 2 * 10**15), Event("3", "D", 2 * 10**15)])
        assert done(read_clicks(address, ReadOptions(), None))[-1] == ("3", "A", 2e9, 0, False)
        store.update_items({"D": {"title": "Saucer"}}, posted=True)
    assert done(read_clicks(address, ReadOptions(), None))[-1] == ("3", "D", 2e9, 0, False)


def test_one_title_does_not_make_drafts_of_all_other_items(tmp_path):
    with Store(address := tmp_path / "site.db", create=True) as store:
        store.add_events([Event("u", item, time) for time, item in enumerate("ABC")])
        store.update_items({"A": {"title": "Red mug"}}, posted=True)
    clicks = read_clicks(address, ReadOptions(), None)
    assert clicks.items[["item", "title"]].to_numpy().tolist() == [["A", ""], ["B", ""], ["C", ""]]


def test_a_posted_item_with_no_date_is_no_draft(tmp_path):
    with Store(address := tmp_path / "site.db", create=True) as store:
        store.add_events([Event("u", "A", 1), Event("u", "B", 2)])
        dates = {"A": {"published": 5.0}, "B": {"published": None}, "C": {}}
        store.update_items({id: {"title": id} | date for id, date in dates.items()}, posted=True)
        expected = pd.Series([5.0, None, store.items()["C"].added], name="published")
    assert read_clicks(address, ReadOptions(), None).items["published"].equals(expected)


@pytest.mark.parametrize("listed", [{"A": {"title": "Red mug"}}, {}])
def test_one_date_leaves_the_other_items_available_from_their_first_events(listed, tmp_path):
    with Store(address := tmp_path / "site.db", create=True) as store:
        store.add_events([Event("u", "A", 9 * 10**6), Event("v", "A", 7 * 10**6)])
        store.update_items(listed | {"B": {"title": "Saucer", "published": 5.0}}, posted=True)
    items = read_clicks(address, ReadOptions(), None).items.set_index("item")
    assert items["published"].to_dict() == {"A": 7.000001, "B": 5.0}


def test_an_empty_column_of_dates_makes_no_drafts(tmp_path):
    with Store(address := tmp_path / "site.db", create=True) as store:
        store.add_events([Event("u", "A", 1)])
        store.update_items({"A": {"published": None}, "B": {}}, posted=True)
    assert read_clicks(address, ReadOptions(), None).items["published"].isna().all()


@pytest.mark.parametrize(
    ("row", "message"),
    [("3,A,soon,buy", "line 11"), ('3,"A\tB",07/02/2024,buy', "line 11: the item has a tab")],
)
def test_a_log_with_a_bad_row_is_refused_whole(row, message, log, tmp_path, capsys):
    (log / "events.csv").write_text(f"{EVENTS}{row}\n")
    assert ingest(tmp_path / "site.db", "--data", log, *FLAGS) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "site.db").exists()


def test_another_database_is_no_store(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        connection.execute("CREATE TABLE orders (id)")
    with pytest.raises(StorageError, match="is not a store"):
        read_clicks(tmp_path / "shop.db", ReadOptions(), None)
