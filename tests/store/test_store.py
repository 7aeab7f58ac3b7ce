import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from rec_tag.errors import StorageError
from rec_tag.store import Store
from rec_tag.store.rows import Event, Item
from rec_tag.store.schema import EVENTS, HEAD, VERSION
from tests.stores import DATABASES, new_address

ODD = "Robert'); DROP TABLE rec_tag_events;-- %s :user ? \\ \"é🙂"


@pytest.fixture(params=DATABASES)
def address(request, tmp_path):
    return new_address(request.param, tmp_path)


@pytest.fixture
def store(address):
    with Store(address, create=True) as store:
        yield store


def test_a_history_is_in_order_of_time_and_then_of_arrival(store):
    times = {"c": 1_700_000_000_123_456, "b": 10**7, "z": 9 * 10**6, "a": 10**7}
    store.add_events([Event(ODD, item, time) for item, time in times.items()])
    store.add_events([Event(ODD, "shown", 1, clicked=False), Event("other", ODD, 5, "buy")])
    expected = [("z", 9, ""), ("b", 10, ""), ("a", 10, ""), ("c", 1_700_000_000.123456, "")]
    assert store.history(ODD) == expected
    assert store.history(ODD, before=10) == expected[:1]
    assert store.history("other") == [(ODD, 5e-6, "buy")]
    assert store.history("nobody") == []
    assert store.events(4, 6).to_numpy().tolist() == [
        [5, 1, False, ODD, "shown", "", ""],
        [6, 5, True, "other", ODD, "buy", ""],
    ]
    assert store.events_of([ODD], until=2)["item"].tolist() == ["c", "b"]


def test_an_id_counts_once_and_an_event_without_one_always(store):
    events = [Event("u", "a", 1, id="1"), Event("u", "b", 2, id="1"), Event("u", "c", 3)]
    assert [store.add_events(events), store.add_events(events)] == [2, 1]
    assert [item for item, _, _ in store.history("u")] == ["a", "c", "c"]


def test_a_write_that_fails_leaves_nothing(store):
    with pytest.raises(StorageError):
        store.add_events([Event("u", "a", 1), Event("u", None, 2)])
    assert store.head()[:2] == (0, 0)


def test_a_deleted_users_positions_are_not_used_again(store):
    store.add_events([Event("stays", "a", 1), Event("goes", "a", 2), Event("goes", "b", 3)])
    assert store.delete_user("goes") == 2
    store.add_events([Event("new", "a", 4)])
    assert store.events(0, 9)[["position", "user_id"]].to_numpy().tolist() == [
        [1, "stays"],
        [4, "new"],
    ]


def test_an_item_keeps_the_fields_that_a_change_leaves_out(store):
    store.update_items({"a": {"title": ODD, "stock": "1"}, "b": {"title": "B"}}, posted=False)
    before = store.head().revision
    store.update_items({"b": {"title": "B"}}, posted=False)
    store.update_items({"a": {"stock": "0"}}, posted=True)
    [(id, item)] = store.items(after=before).items()
    assert (id, item.fields) == ("a", {"title": ODD, "stock": "0"})
    assert item.added == store.items()["b"].added <= item.posted


def test_a_follower_misses_no_event_of_concurrent_writers(address):
    """Long and short transactions overlap, and the stores are all made at once."""
    sizes, start = (1, 1, 60, 200), threading.Barrier(4)

    def write(size):
        start.wait()
        with Store(address, create=True) as store:
            for _ in range(10):
                store.add_events([Event("u", "a", 1)] * size)

    with ThreadPoolExecutor() as threads:
        writers, position, seen = [threads.submit(write, size) for size in sizes], 0, 0
        with Store(address, create=True) as store:
            while not all(each.done() for each in writers) or position < store.head().position:
                last, position = position, store.head().position
                seen += len(store.events(last, position))
    assert [each.result() for each in writers] and seen == 10 * sum(sizes)


def test_a_later_releases_store_is_refused(store, address):
    with store.database.writing() as connection:
        connection.execute(HEAD.update().values(version=VERSION + 1))
    with pytest.raises(StorageError, match="Upgrade rec_tag"):
        Store(address, create=True)


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_store_that_a_release_made_still_opens(version, tmp_path):
    """Never change one of these files: add one for a new version."""
    with closing(sqlite3.connect(tmp_path / "site.db")) as connection:
        connection.executescript(Path(__file__).with_name(f"version-{version}.sql").read_text())
    with Store(tmp_path / "site.db") as store:
        assert store.head().settings == {"clicks": ["buy"], "seen": "include"}
        assert store.items() == {"A": Item({"title": "Mug", "expires": None}, 1.7e9, None)}
        assert store.add_events([Event("u", "A", 1, id="e1"), Event("u", "B", 2 * 10**15)]) == 1
        store.update_items({"A": {"price": "3"}}, posted=True)
        assert store.history("u") == [("A", 1.7e9, "buy"), ("B", 2e9, "")]
        assert store.events(0, 9)["clicked"].tolist() == [True, False, True]


def test_a_deleted_file_takes_no_more_writes(tmp_path):
    with Store(tmp_path / "site.db", create=True) as store:
        (tmp_path / "site.db").unlink()
        with pytest.raises(StorageError, match="moved or deleted"):
            store.add_events([Event("u", "a", 1)])


def test_a_look_up_reads_only_its_index(tmp_path):
    from rec_tag.store.store import _HISTORY

    with Store(tmp_path / "site.db", create=True) as store, store.database.reading() as connection:
        query = _HISTORY.params(user="u", before=1).compile(
            connection, compile_kwargs={"literal_binds": True}
        )
        plan = str(connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {query}").all())
    assert f"{EVENTS.name} USING COVERING INDEX" in plan and "TEMP B-TREE" not in plan
