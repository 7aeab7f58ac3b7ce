"""What a log says that users did, and the requests that training and the replay make of it."""

import logging

import numpy as np
import pandas as pd
import pytest

from rec_tag.data.clicks.attributes import remembered_attributes
from rec_tag.data.clicks.history import read_history
from rec_tag.data.clicks.items import read_items
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError, OptionError
from rec_tag.metrics.replay import NextEventOutcome
from rec_tag.tasks import TASKS
from rec_tag.tasks.click.catalogue.items import Catalogue, Items
from rec_tag.tasks.click.evaluation.requests import Requests
from rec_tag.tasks.click.signals.taste import PENALTY, ease
from tests.click_files import write_mind

HOUR = 1_700_002_800
ITEMS = pd.DataFrame({"item": [*"ABCD"], "published": "2001-01-01"})
ROWS = [
    ("A", 0, "view"),
    ("B", 30, "view"),
    ("A", 60, "buy"),
    ("C", 60, "buy"),
    ("D", 60, "buy"),
    ("D", 90, "return"),
]
EVENTS = (
    pd.DataFrame(ROWS, columns=["item", "time", "kind"])
    .eval(f"time = time + {HOUR}")
    .assign(user="u")
)
KINDS = {"columns": "clicked=kind", "clicks": ("view", "buy"), "dislikes": ("return",)}


def read(events=EVENTS, items=ITEMS, **options):
    return TASKS["click"].read(events, ReadOptions(items=items, **(KINDS | options)))


def requests(kind, **options):
    """Each as its seconds after the hour, its history and its truth."""
    log = read(**options)
    items = Catalogue.of(log, np.ones((len(ITEMS), 1), np.float32)).items
    found = kind(log, items, -np.inf)

    def spelled(rows):
        return b"".join(items.ids[rows]).decode()

    return [
        (time - HOUR, spelled(found.history.items[row]), "".join(sorted(spelled(found.truth[row]))))
        for row, time in enumerate(found.times)
    ]


@pytest.mark.parametrize(
    ("options", "expected", "hourly"),
    [
        ({}, [(0, "", "A"), (30, "A", "B"), (60, "AB", "C")], "ABC"),
        ({"seen": "include"}, [(0, "", "A"), (30, "A", "B"), (60, "AB", "AC")], "ABC"),
        ({"seen": "only"}, [(60, "AB", "A")], ""),
        ({"seen": "include", "goal": ("buy",)}, [(60, "AB", "AC")], "AC"),
        # A list of unseen items could have led to the purchase of A only before its view.
        ({"goal": ("buy",)}, [(0, "", "A"), (60, "AB", "C")], "AC"),
    ],
)
def test_requests_by_hand(options, expected, hourly):
    assert requests(Requests.before_events, **options) == expected
    assert requests(Requests.hourly, **options) == [(0, "", hourly)] * bool(hourly)


def test_a_history_has_times_kinds_repeats_and_dislikes():
    history = read(EVENTS[::-1]).histories_of(np.array(["v", "u"], object))
    assert history.lengths.tolist() == [0, 6]
    assert (history.times - HOUR).tolist() == [0, 30, 60, 60, 60, 90]
    assert history.kinds.tolist() == [2, 2, 3, 3, 3, 1]


def test_in_minds_files_a_user_with_no_click_keeps_their_history(tmp_path):
    news = [f"{id}\t\t\t{id}" for id in "ABC"]
    folder = write_mind(tmp_path, ["1\tU\t1\tB A\tC-0", "2\tV\t2\tA\tB-0 C-1"], news)
    log = TASKS["click"].read(folder, ReadOptions())
    items = log.histories_of(np.array(["V", "W", "U"], object)).items
    assert [items[row].tolist() for row in range(3)] == [[0, 2], [], [1, 0]]


def test_a_history_table_counts_only_its_clicks():
    events = pd.DataFrame({"item": [*"ABC"], "clicked": [1, 0, 1]})
    assert read_history(events, {}, None).items == "A\tC"


def test_a_table_of_prices_revives_no_expired_item():
    log = read(items=ITEMS.assign(price=[1, 2, 3, 4], expires=["2002-01-01", "", "", ""]))
    catalogue = Catalogue.of(log, np.ones((4, 1), np.float32))
    prices = read_items(ReadOptions(items=ITEMS[["item"]].assign(price=9)), log.columns)
    listed = Items.of(prices, catalogue.items.vectors, remembered_attributes(log.columns))
    items = catalogue.listing(listed, prices).items
    assert items.available(HOUR, items.find("ABCD")).tolist() == [False, True, True, True]


def test_training_counts_the_repeats_and_names_the_option(caplog):
    caplog.set_level(logging.INFO, "rec_tag")
    read(seen="include")
    assert "--seen include" not in caplog.text
    read()
    assert "1 of the 5 clicks repeat" in caplog.text and "--seen include" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": ("cart",)}, "--goal names 'cart', which is not in --clicks"),
        ({"dislikes": ("buy",)}, "in both --clicks and --dislikes"),
        ({"clicks": ()}, "--dislikes needs --clicks"),
        ({"attributes": ("colour",)}, "--attributes names 'colour'"),
    ],
)
def test_options_that_contradict_each_other_or_the_table(options, message):
    with pytest.raises(OptionError, match=message):
        read(**options)


def test_which_columns_become_attributes():
    items = ITEMS.assign(
        title=["One", "Two", "Three", "Four"],
        Brand=["x", "X", "y", ""],
        tags=[["a", "b"], ["b"], [], None],
        price=["$1,200.50", "$3", "n/a", "4.5"],
        sold_out=["no", "Yes", "no", "no"],
        url=[f"https://example.org/{n}" for n in range(4)],
        barcode=[f"400638133393{n}" for n in range(4)],
        review=["A long text that says a great deal about what the item is like."] * 4,
    )
    log = read(items=items)
    types = {"brand": "category", "tags": "category", "price": "number", "sold_out": "flag"}
    assert dict(remembered_attributes(log.columns)) == types
    np.testing.assert_array_equal(log.items["attribute price"], [1200.5, 3, np.nan, 4.5])
    assert [*dict(remembered_attributes(read(items=items, attributes=("price",)).columns))] == [
        "price"
    ]


def test_in_a_joined_file_only_columns_that_never_vary_for_an_item_are_attributes():
    events = EVENTS.assign(brand=[*"xyxxzz"], device=[*"pqqpqq"])
    assert [*dict(remembered_attributes(read(events, None).columns))] == ["brand"]


def test_titles_under_another_name_are_not_passed_over():
    items = ITEMS.assign(name=["Red kettle", "Blue mug", "Tea towel", "Egg cup"])
    with pytest.raises(DataError, match="--columns title=name"):
        read(items=items)
    assert read(items=items, columns="clicked=kind,title=").columns["title"] == ""


def test_next_event_metrics_count_each_event_once():
    hits = np.zeros((2, 10), bool)
    hits[0, [0, 3]] = hits[1, 1] = True
    metrics = NextEventOutcome(hits, sizes=np.array([3, 1])).metrics()
    assert metrics == pytest.approx({"next_hit@10": 3 / 4, "next_mrr@10": (1 + 1 / 4 + 1 / 2) / 4})


def test_ease_is_a_ridge_regression_of_each_item_on_the_others():
    from scipy.sparse import csr_array
    from sklearn.linear_model import Ridge

    histories = (np.random.default_rng(0).random((300, 6)) < 0.4).astype(np.float32)
    weights = ease(csr_array(histories)).toarray()
    expected = Ridge(PENALTY, fit_intercept=False).fit(histories[:, 1:], histories[:, 0]).coef_
    np.testing.assert_allclose(weights[:, 0], [0, *expected], atol=1e-5)
