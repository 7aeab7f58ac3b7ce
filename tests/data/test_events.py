import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rec_tag.data.clicks.negatives import with_sampled_negatives
from rec_tag.data.clicks.reader import read_clicks
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError, OptionError
from tests.click_files import plain

DAY = 24 * 3600
ITEMS = pd.DataFrame({"item": list("abcdef"), "title": [f"Title {x}" for x in "abcdef"]})
EVENTS = pd.DataFrame(
    [
        ("u", "c", 30, 0),
        ("u", "d", 30, 1),
        ("u", "a", 10, 1),
        ("v", "a", 30, 0),
        ("v", "b", 30, 1),
        ("u", "b", 20, 1),
        ("u", "a", 25, 1),
    ],
    columns=["user", "item", "time", "clicked"],
)
EXPECTED = [
    (["a", "b"], {"c": 0, "d": 1}),
    ([], {"a": 1}),
    ([], {"a": 0, "b": 1}),
    (["a"], {"b": 1}),
    (["a", "b"], {"a": 1}),
]


def read(events, items=ITEMS, **read_options):
    return read_clicks(events, ReadOptions(items=items, **read_options), {})


def test_rows_group_by_user_and_time_and_a_history_holds_each_earlier_click_once():
    log = read(EVENTS)
    assert plain(log) == EXPECTED
    assert log.ids[0] == "u@1970-01-01T00:00:30"


def test_an_impression_id_groups_rows_whose_times_differ():
    events = EVENTS.assign(
        impression=["7", "7", "", "8", "8", "", ""], time=[30, 33, 10, 9, 8, 20, 25]
    )
    shown_then_clicked = pd.DataFrame([("u", "d", 30, 0, "7")], columns=events.columns)
    log = read(pd.concat([events, shown_then_clicked]))
    assert plain(log) == EXPECTED
    assert log.ids[[0, 2]].tolist() == ["7", "8"]


@pytest.mark.parametrize("spelling", [(False, True), ("no", "Yes"), ("FALSE", "TRUE"), (0.0, 1.0)])
def test_spellings_of_clicked(spelling):
    assert plain(read(EVENTS.assign(clicked=[spelling[c] for c in EVENTS["clicked"]]))) == EXPECTED


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet", ".csv.gz"])
def test_a_folder_of_tables(tmp_path, suffix):
    for name, table in {"events": EVENTS, "items": ITEMS}.items():
        path = tmp_path / f"{name}{suffix}"
        if suffix == ".parquet":
            table.to_parquet(path)
        elif suffix == ".jsonl":
            table.to_json(path, orient="records", lines=True)
        else:
            table.to_csv(path, index=False, sep="\t" if suffix == ".tsv" else ",")
    assert plain(read(tmp_path, None)) == EXPECTED


def test_columns_under_the_users_names():
    events = EVENTS.rename(columns={"user": "UID", "item": "story", "clicked": "read"})
    items = ITEMS.rename(columns={"item": "key", "title": "headline"})
    names = "user=uid,item=story,clicked=read,items.item=key,title=headline"
    log = read(events, items, columns=names)
    assert plain(log) == EXPECTED
    assert plain(read_clicks(events, ReadOptions(items=items), log.columns)) == EXPECTED
    assert plain(read_clicks(EVENTS, ReadOptions(items=ITEMS), log.columns)) == EXPECTED


@pytest.mark.parametrize(
    ("events", "message"),
    [
        (EVENTS.rename(columns={"user": "who"}), "--columns user=NAME"),
        (EVENTS.rename(columns={"clicked": "label"}), "--columns clicked=label"),
        (EVENTS.assign(clicked=[0, 1, 1, 0, "maybe", 1, 1]), "row 4: 'maybe'"),
        (EVENTS.assign(item=list("czaabba")), "row 1: the item 'z' is not in"),
        (EVENTS.assign(item=list("cd abba")), "row 2 has no item"),
        (EVENTS[:0], "holds no events"),
    ],
)
def test_faults_are_named(events, message):
    with pytest.raises(DataError, match=message):
        read(events)


def test_a_wrong_column_name_is_refused():
    with pytest.raises(OptionError, match="Did you mean 'user'"):
        read(EVENTS, columns="users=uid")


def test_a_click_on_a_deleted_item_is_skipped():
    assert plain(read(EVENTS.assign(item=list("cdaabbz")))) == EXPECTED[:4]


def clicks(*rows):
    return pd.DataFrame(rows, columns=["user", "item", "time"])


def test_negatives_are_published_unexpired_and_unread():
    items = ITEMS.assign(published=[0, 0, 0, 50, None, 0], expires=[None, None, 15, None, None, 99])
    log = with_sampled_negatives(
        read(clicks(("u", "a", 10), ("u", "b", 20), ("v", "a", 60)), items)
    )
    assert [shown for _, shown in plain(log)] == [
        {"a": 1, "b": 0, "c": 0, "f": 0},
        {"b": 1, "f": 0},
        {"a": 1, "b": 0, "d": 0, "f": 0},
    ]


def test_undated_negatives_were_seen_recently_and_not_later():
    busy = [(f"r{n}", "b", 5 * DAY + n) for n in range(250)]
    log = read(
        clicks(("u", "a", 0), ("v", "c", 1), *busy, ("w", "d", 6 * DAY), ("x", "e", 7 * DAY))
    )
    shown = [shown for _, shown in plain(with_sampled_negatives(log))]
    assert shown[:2] == [{"a": 1}, {"c": 1, "a": 0}]
    assert shown[-2] == {"d": 1, "b": 0}


ROWS = st.tuples(
    st.sampled_from("uvw"), st.sampled_from("abcdef"), st.integers(0, 9), st.booleans()
)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(ROWS, min_size=1, max_size=25))
def test_histories_match_a_plain_loop(rows):
    log = read(pd.DataFrame(rows, columns=EVENTS.columns))
    for id, time, (history, _) in zip(log.ids, log.times, plain(log), strict=True):
        earlier = sorted(
            (t, item) for user, item, t, hit in rows if hit and user == id[0] and t < time
        )
        assert history == list(dict.fromkeys(item for _, item in earlier))
