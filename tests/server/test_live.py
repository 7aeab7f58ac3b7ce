"""A version that follows a store, step by step, beside `refresh` of the same model."""

import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rec_tag.data.clicks.items import read_items
from rec_tag.data.clicks.reader import read_events_alone
from rec_tag.data.read_options import ReadOptions
from rec_tag.server import live
from rec_tag.store import Store
from rec_tag.store.rows import Event
from rec_tag.tasks.click import recommending
from rec_tag.tasks.click.catalogue import state, storage
from rec_tag.tasks.click.catalogue.refresh import refresh
from rec_tag.tasks.click.queries import Query, read_rules
from rec_tag.testing.planted import planted

LATER = 1_000_000_000  # Months after the planted log.


@pytest.fixture(scope="module")
def version(news, ingest, tmp_path_factory):
    with Store(ingest(tmp_path_factory.mktemp("store") / "site.db")) as store:
        version = live.LiveVersion(news / "1", 1, store)
        follow(version)
        yield version


def follow(version, quiet_seconds=np.inf):
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as background:
        patch.setattr(live, "QUIET_SECONDS", quiet_seconds)
        patch.setattr(live, "RECOUNT_SHARE", np.inf)
        version.follow(version.store.head(), background)


def click(version, *clicks):
    version.store.add_events([Event(user, item, (LATER + at) * 10**6) for user, item, at in clicks])
    follow(version)


def change(version, **items):
    version.store.update_items(items, posted=True)
    follow(version)


def clicks_of(version, item):
    catalogue = storage.read_catalogue(version.service.state)
    return catalogue.counts["decayed"][0, -1, catalogue.items.find([item])[0]]


def listed(version, user="", **rules):
    """From the session, as a request gets them."""
    history = version.history(dict.fromkeys(version.store.history(user)))[0]
    query = Query(100, **read_rules(version.service, **rules))
    request = recommending.query_inputs(version.service, [history], np.zeros(1), query)
    found = version.run(*request)
    return {
        id.decode(): score
        for id, score in zip(found["items"][0], found["scores"][0], strict=True)
        if id
    }


def test_steps_and_a_recount_give_what_a_refresh_does(version, trained):
    model, ids = trained("rnn"), planted("click").train[1]["item"].tolist()
    rng = np.random.default_rng(0)
    for step in range(3):  # With known users, repeats and a copy of a row.
        rows = [(f"U{rng.integers(5)}", ids[rng.integers(12)], 100 * step + n) for n in range(20)]
        click(version, *rows, rows[0])
    in_steps = storage.read_counts(version.service.state)
    follow(version, quiet_seconds=-1)
    follow(version)

    with state.restored(model.service.state):
        address = version.store.name
        log = read_events_alone(address, ReadOptions(), model.service.metadata["columns"])
        assert refresh(model.service, None, log, False, False)["counted"] > 20
        expected = storage.read_counts(model.service.state)
        [(_, items, scores)] = model.recommend_all(address, 100, users=["U1"]).to_numpy()
    recounted = storage.read_counts(version.service.state)
    np.testing.assert_allclose(in_steps["decayed"], expected["decayed"], rtol=1e-5, atol=1e-6)
    np.testing.assert_array_equal(recounted["decayed"], expected["decayed"])
    assert abs(in_steps["successors"] - expected["successors"]).max() < 1e-5
    assert (recounted["covisits"] != expected["covisits"]).nnz == 0
    assert listed(version, "U1") == pytest.approx(dict(zip(items, scores, strict=True)), abs=1e-3)


def test_the_models_own_log_is_not_counted_again(version):
    before, store = clicks_of(version, "N7"), version.store
    old = store.events(0, store.head().position).query("item == 'N7' and clicked").head(3)
    store.add_events([Event("renamed", "N7", time) for time in old["microseconds"]])
    follow(version)
    assert len(old) and clicks_of(version, "N7") == before


def test_events_wait_for_their_item(version):
    click(version, ("a", "late", 500), ("b", "late", 501), ("b", "late", 502))
    assert "late" not in version.ids and version.history(version.store.history("b"))[1] == 0
    change(version, late={"title": "A rocket and a comet", "category": "late"})
    assert clicks_of(version, "late") == 2 and [*listed(version, category="late")] == ["late"]
    follow(version)
    assert clicks_of(version, "late") == 2


def test_an_item_changes_field_by_field(version):
    change(version, one={"title": "A new guitar", "category": "rare"}, draft={"category": "rare"})
    assert [*listed(version, category="rare")] == ["one"]
    change(version, draft={"title": "A new singer"}, one={"expires": 5.0})
    assert [*listed(version, category="rare")] == ["draft"]
    change(version, one={"expires": None}, draft={"published": 4e9})
    assert [*listed(version, category="rare")] == ["one"]


def test_with_an_empty_store_the_models_items_and_counts_stay(news, trained, tmp_path):
    model, items = trained("rnn"), planted("click").train[1]
    with Store(tmp_path / "site.db", create=True) as store:
        version = live.LiveVersion(news / "1", 1, store)
        follow(version)
        first, second, *_ = before = [*listed(version)]
        assert before == model.recommend([], 100)["item"].tolist()
        store.add_events([Event("u", second, LATER * 10**6, clicked=False)])
        follow(version)  # A step with no click in it.
        click(version, ("u", before[-1], 1))
        assert [*listed(version)] != before
        store.delete_user("u")
        follow(version, quiet_seconds=-1)
        follow(version)
        assert [*listed(version)] == before
        change(version, **{first: {"category": "moved"}, second: {"expires": 5.0}})
        assert [*listed(version, category="moved")] == [first]
        found = listed(version)
    table = items.set_index("item").loc[[first, second], ["category"]].reset_index()
    table = table.assign(category=["moved", table["category"][1]], expires=[pd.NaT, "1970-01-02"])
    with state.restored(model.service.state):
        table = read_items(ReadOptions(items=table), model.service.metadata["columns"])
        refresh(model.service, table, None, append=True, force=False)
        assert [*found] == model.recommend([], 100)["item"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("number", [1, 2])
def test_models_of_earlier_formats_follow_too(number, tmp_path):
    with tarfile.open(
        Path(__file__).parents[1] / f"export/stored/click-{number}.tar.xz"
    ) as archive:
        archive.extractall(tmp_path, filter="data")
    with Store(tmp_path / "site.db", create=True) as store:
        version = live.LiveVersion(tmp_path / "model/1", 1, store)
        follow(version)
        first = next(iter(listed(version)))
        click(version, ("u", first, 0), ("u", first, 1))
        change(version, new={"title": "A rocket and a comet"})
        assert first not in listed(version, "u") and "new" in listed(version, "u")
