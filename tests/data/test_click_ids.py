"""Columns of a click log that aren't what they seem."""

import numpy as np
import pandas as pd
import pytest

from rec_tag.data.clicks.items import read_items
from rec_tag.data.clicks.reader import read_clicks
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError
from tests.click_files import plain

ROWS = np.arange(120)
EVENTS = pd.DataFrame({"user": ROWS % 40 + 1, "item": ROWS % 23, "time": ROWS})


def read(events, **options):
    return read_clicks(events, ReadOptions(**options), None)


def test_a_mostly_empty_user_column_gives_way_to_a_filled_one(caplog):
    events = EVENTS.assign(user=EVENTS["user"].where(ROWS < 6), visitorId=EVENTS["user"])
    with pytest.raises(DataError, match=r"95% of the rows.*--columns user=visitorId"):
        read(events)
    assert len(read(events, columns="user=user")) == 120
    assert "95% of the rows" in caplog.text


def test_one_id_for_all_guests_is_no_user():
    guests = EVENTS.assign(user=EVENTS["user"].where(ROWS < 40, 0))
    assert plain(read(guests)) == plain(read(guests.replace({"user": {0: None}})))
    hammering = guests.assign(item=guests["item"].where(ROWS < 40, 3))
    assert "0" in read(hammering).users


def test_a_busy_person_in_a_short_log_is_no_guest():
    events = EVENTS[:20].assign(user=EVENTS["user"].where(ROWS < 12, 99))
    assert "99" in read(events).users


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("impression", [f"{item}|{item + 1}" for item in EVENTS["item"]]),
        ("impression", ["[4, 5]"] * 120),
        ("user", [[1, 2]] * 120),
        ("item", ["3|4", *EVENTS["item"][1:]]),
    ],
)
def test_a_list_is_no_id(column, cells):
    with pytest.raises(DataError, match=f"row 0.*is a list.*--columns {column}="):
        read(EVENTS.assign(**{column: cells}))


def test_an_id_may_have_a_separator_in_it():
    events = EVENTS.assign(item="shoe|" + EVENTS["item"].astype(str), impression=ROWS)
    assert len(read(events.assign(user="auth|" + EVENTS["user"].astype(str)))) == 120


def test_each_entry_of_a_nested_list_is_an_event():
    baskets = [[{"id": "a", "name": "Red hat"}], [{"id": "b"}, {"id": "c", "name": "Blue cap"}]]
    events = pd.DataFrame({"who": [{"id": 7}] * 2, "time": [10, 20], "items": baskets})
    with pytest.raises(DataError, match=r"There are: who\.id, items\.id, items\.name"):
        read(events)
    log = read(events, columns="user=who.id,item=items.id,title=items.name")
    assert plain(log) == [([], {"a": 1}), (["a"], {"b": 1, "c": 1})]
    assert log.items["title"].tolist() == ["Red hat", "", "Blue cap"]


def test_stars_are_noticed_under_any_name():
    stars = 5 - ROWS % 7 % 5
    with pytest.raises(DataError, match=r"'x' looks like one: it holds '5' \(35\)"):
        read(EVENTS.assign(x=stars))
    others = {"quantity": stars, "shelf": EVENTS["item"] % 5 + 1, "band": EVENTS["user"] % 6}
    assert len(read(EVENTS.assign(**others))) == 120


def test_blank_variant_rows_leave_an_item_as_it_is():
    items = pd.DataFrame(
        {"item": [0, 0, 1], "title": ["Hat", "", "Cap"], "category": ["a", "", "b"]}
    )
    log = read(EVENTS.assign(item=ROWS % 2), items=items)
    assert log.items[["title", "category"]].to_numpy().tolist() == [["Hat", "a"], ["Cap", "b"]]
    with pytest.raises(DataError, match=r"--columns published=$"):
        read(EVENTS, items=items.assign(published=["true", "", "false"]))


def test_a_row_with_a_blank_title_may_let_an_item_expire():
    items = pd.DataFrame(
        {"item": [0, 1, 0], "title": ["Hat", "Cap", ""], "expires": ["", "", "500"]}
    )
    log = read(EVENTS.assign(item=ROWS % 2), items=items)
    np.testing.assert_array_equal(log.items["expires"], [500, np.nan])


def test_a_table_without_titles_needs_no_other_column_of_training():
    items = pd.DataFrame({"item": [0, 1], "title": ["Hat", "Cap"], "genres": "a"})
    log = read(EVENTS.assign(item=ROWS % 2), items=items, columns="category=genres")
    assert len(read_items(ReadOptions(items=items[["item"]]), log.columns)) == 2
    with pytest.raises(DataError, match="no column 'genres'"):
        read_items(ReadOptions(items=items[["item", "title"]]), log.columns)
