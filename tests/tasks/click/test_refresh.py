import copy
import shutil
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rec_tag
from rec_tag.cli.main import main
from rec_tag.errors import DataError, OptionError, StorageError
from rec_tag.tasks.click.catalogue import state, storage
from tests.quick import quick_options
from tests.tasks.click.news import END, EVENTS, ITEMS, LATER, TRAIN

NEW = pd.DataFrame(
    [
        ("live", "rocket and comet", "2020-01-01", ""),
        ("expired", "moon and orbit", "2020-01-01", "2020-02-01"),
        ("scheduled", "planet and orbit", "2200-01-01", ""),
        ("draft", "galaxy and moon", "", ""),
        ("untitled", "", "2020-01-01", ""),
    ],
    columns=["item", "title", "published", "expires"],
)


def available(model):
    items = storage.read_items(model.service.state)
    return {
        id.decode() for id in items.ids[items.available(pd.Timestamp.now().timestamp() + 86400)]
    }


def arrays(model):
    return {name: variable.numpy() for name, variable in model.service.state.items()}


def stored(version, folder):
    path = Path(__file__).parents[2] / f"export/stored/click-{version}.tar.xz"
    with tarfile.open(path) as archive:
        archive.extractall(folder, filter="data")
    return rec_tag.load(folder / "model")


def test_a_back_catalogue_is_available_and_the_training_files_change_nothing(tiny_bert, caplog):
    name, options = quick_options("dnn:epochs=1,pretrain_epochs=0", tiny_bert)
    items = ITEMS.drop(columns="published")
    with caplog.at_level("INFO", "rec_tag"):
        model = rec_tag.fit(name, TRAIN, items=items, verbose=False, **options)
    assert available(model) == set(TRAIN["item"])
    assert f"{TRAIN['item'].nunique()} of 1,200 items are available" in caplog.text

    before = arrays(model)
    model.refresh(items, TRAIN)
    np.testing.assert_equal(arrays(model), before)

    # An undated item comes out with its first event, or when a refresh first lists it.
    model.refresh(pd.concat([items, NEW[["item", "title"]][:1]]), EVENTS)
    assert available(model) == {*EVENTS["item"], "live"}


def test_append_adds_what_is_published_and_keeps_the_rest(news):
    model = news()
    counted = model.recommend(["N900"], at=END)
    model.refresh(NEW, append=True)
    assert available(model) == {*ITEMS["item"], "live"}
    assert model.recommend(["N900"], at=END)["item"][0] == counted["item"][0]
    assert model.recommend(["N900"], max_age="9000d")["item"].tolist() == ["live"]


@pytest.mark.parametrize("items", [NEW, ITEMS.assign(expires=0), ITEMS[:599]])
def test_withdrawing_most_items_is_refused_and_changes_nothing(news, items):
    model = news()
    before = arrays(model)
    with pytest.raises(DataError, match=r"of the 1,200 available items.*--append.*--force"):
        model.refresh(items, EVENTS)
    np.testing.assert_equal(arrays(model), before)


def test_withdrawn_items_count_in_histories_and_come_back_with_their_counts(news):
    model = news()
    before = model.recommend(["N900", "N901"])
    model.refresh(ITEMS[1000:], force=True)
    assert available(model) == set(ITEMS["item"][1000:])
    assert not model.recommend(["N900"]).equals(model.recommend([]))
    model.refresh(ITEMS)
    assert model.recommend(["N900", "N901"]).equals(before)


def test_the_whole_log_and_its_new_rows_give_the_same_counts_once(news):
    model = news()
    with state.restored(model.service.state):
        model.refresh(events=EVENTS)
        whole = arrays(model)["decayed"]
    for events in LATER[:20], LATER[:0], LATER[10:], EVENTS:
        model.refresh(events=events)
    np.testing.assert_allclose(arrays(model)["decayed"], whole, rtol=1e-4, atol=1e-30)


def test_a_burst_reaches_a_new_user_and_one_user_counts_once(news, caplog):
    model, quiet = news(), ITEMS["item"][ITEMS["published"] < END].tolist()[-120:-118]
    assert not set(quiet) & set(model.recommend([], at=END + pd.Timedelta("1h"))["item"])

    def clicks():
        return arrays(model)["decayed"][0, -1, storage.read_items(model.service.state).find(quiet)]

    before = clicks()
    users = [*(f"new {n}" for n in range(40)), *["bot"] * 500, "lost"]
    items = [quiet[0]] * 40 + [quiet[1]] * 500 + ["unheard of"]
    times = END + pd.to_timedelta(np.arange(len(users)), "s")
    model.refresh(events=pd.DataFrame({"user": users, "item": items, "time": times}))
    listed = model.recommend([], at=END + pd.Timedelta("1h"))["item"].tolist()
    assert quiet[0] in listed[:3]
    assert (clicks() - before).tolist() == [40, 1]
    assert "1 new clicks are on items that the model doesn't know" in caplog.text


def test_an_event_in_the_future_is_refused(news):
    with pytest.raises(DataError, match="2199-01-01 00:00:00 UTC, which is in the future"):
        news().refresh(events=LATER[:1].assign(time=pd.Timestamp("2199-01-01")))


def test_recommend_is_safe_while_another_thread_refreshes(news):
    model, history = news(), ITEMS["item"][ITEMS["category"] == "space"][-5:].tolist()

    def refresh():
        for number in range(6):
            extra = NEW[:1].assign(item=f"extra {number}", published="2200-01-01")
            model.refresh(extra, append=True)

    with ThreadPoolExecutor(1) as thread:
        refreshing, lists = thread.submit(refresh), []
        while not refreshing.done():
            lists.append(model.recommend(history, at="2001-01-15", category="space")["item"])
        refreshing.result()
    assert lists and set(np.hstack(lists)) <= set(ITEMS["item"][ITEMS["category"] == "space"])


@pytest.mark.slow
def test_a_refresh_that_overlaps_a_training_refreshes_the_newer_weights(
    news, tmp_path, monkeypatch
):
    base = news("dnn").save(tmp_path / "model").parent
    EVENTS.to_csv(tmp_path / "events.csv", index=False)
    refresh, trainings = rec_tag.ClickModel.refresh, [lambda: news().save(base)]

    def overlapped(*arguments, **options):
        refresh(*arguments, **options)
        if trainings:
            trainings.pop()()

    monkeypatch.setattr(rec_tag.ClickModel, "refresh", overlapped)
    assert main(["refresh", str(base), "--events", str(tmp_path / "events.csv")]) == 0
    newest = rec_tag.load(base)
    assert (newest.path.name, newest.manifest.model) == ("3", "recommender")
    assert state.counted_until(newest.service.state) == EVENTS["time"].max().timestamp()


@pytest.mark.slow
def test_a_refreshed_copy_that_was_saved_elsewhere_still_yields_to_a_training(news, tmp_path):
    base = news("dnn").save(tmp_path / "model").parent
    model = copy.deepcopy(rec_tag.load(base))
    model.refresh(events=EVENTS)
    model.save(tmp_path / "backup")
    shutil.copytree(base / "1", base / "2")
    with pytest.raises(StorageError, match="no longer the newest"):
        model.save(base)


def test_a_model_of_format_1_refreshes_its_items_and_asks_to_be_retrained_for_events(tmp_path):
    model = stored(1, tmp_path)
    before = available(model)
    model.refresh(NEW, append=True)
    assert available(model) == {*before, "live"}
    model.refresh(NEW, force=True)
    assert model.recommend(sorted(before)[:2])["item"].tolist() == ["live"]
    assert model.explain(sorted(before)[:2])["target"].unique().tolist() == ["live"]
    for call in lambda: model.refresh(events=EVENTS), lambda: model.recommend([], max_age="1d"):
        with pytest.raises(OptionError, match="Retrain it"):
            call()


def test_a_model_of_format_2_goes_on_from_its_last_event_also_once_saved_again(tmp_path):
    model = stored(2, tmp_path)
    before = storage.read_counts(model.service.state)
    item = min(available(model))
    rows = pd.DataFrame({"user": list("abc"), "item": item, "time": before.until + np.r_[-9, 9, 5]})
    tally = model.refresh(events=rows[:2])
    assert (tally["counted"], tally["too_old"]) == (1, 1)
    model = rec_tag.load(model.save(tmp_path / "refreshed"))
    assert model.refresh(events=rows)["counted"] == 1
    assert storage.read_counts(model.service.state).clicks == before.clicks + 2


def test_late_events_count_in_the_whole_log_and_alone(news):
    model, late = news(), TRAIN[-200:].assign(user="late " + TRAIN["user"])
    late["time"] -= pd.Timedelta("500ms")
    before = storage.read_counts(model.service.state).clicks
    for events in late, pd.concat([TRAIN, late]):
        with state.restored(model.service.state):
            assert [model.refresh(events=events)["counted"] for _ in range(2)] == [200, 0]
            assert storage.read_counts(model.service.state).clicks == before + 200


def test_a_half_written_line_is_counted_by_the_next_refresh(news, tmp_path):
    model, log, text = news(), tmp_path / "events.csv", EVENTS.to_csv(index=False)
    log.write_text(text[:-4])
    assert model.refresh(events=log)["counted"] == len(LATER) - 1
    log.write_text(text)
    assert model.refresh(events=log)["counted"] == 1


def test_a_table_that_says_less_publishes_and_revives_nothing(news):
    model, read = news(), TRAIN["item"].iloc[0]
    model.refresh(NEW, append=True)
    model.refresh(ITEMS[ITEMS["item"] == read].assign(published=""), append=True)
    expected = {*ITEMS["item"], "live"} - {read}
    assert available(model) == expected
    model.refresh(pd.concat([ITEMS, NEW])[["item", "title"]], append=True)
    assert available(model) == expected


def test_a_stray_event_in_the_future_does_not_stop_the_counting(news, caplog):
    model = news()
    stray = LATER[:1].assign(user="clock", time=pd.Timestamp.now() + pd.Timedelta("20h"))
    model.refresh(events=pd.concat([LATER, stray]))
    assert state.counted_until(model.service.state) == LATER["time"].max().timestamp()
    assert "dated in the future" in caplog.text
