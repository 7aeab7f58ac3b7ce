"""What a training into a folder takes over from the live version."""

import time

import numpy as np
import pandas as pd
import pytest

import rec_tag
from rec_tag.tasks.click.catalogue import state, storage
from tests.quick import quick_options
from tests.tasks.click.news import EVENTS, ITEMS, LATER, TRAIN
from tests.tasks.click.test_refresh import arrays, available, stored

UNDATED = ITEMS.drop(columns="published")
NEW = pd.DataFrame({"item": ["new 1", "new 2"], "title": ["rocket and comet", "pasta and soup"]})
UNREAD = sorted(set(ITEMS["item"]) - set(EVENTS["item"]))
READ = TRAIN["item"].iloc[0]


@pytest.fixture(scope="module")
def trained(tiny_bert):
    """A live model, and the next one. Its table also has "new 1" and "nightly", but not N0."""
    name, options = quick_options("dnn:epochs=1,pretrain_epochs=0", tiny_bert)
    nightly = pd.DataFrame({"item": ["nightly"], "title": ["moon and orbit"]})
    tables = UNDATED, pd.concat([UNDATED[UNDATED["item"] != "N0"], NEW[:1], nightly])
    return [rec_tag.fit(name, TRAIN, items=each, verbose=False, **options) for each in tables]


@pytest.fixture
def models(trained):
    with state.restored(trained[0].service.state), state.restored(trained[1].service.state):
        yield trained


def test_items_that_refreshes_made_available_stay_so(models):
    live, new = models
    live.refresh(pd.concat([NEW, UNDATED[UNDATED["item"].isin([UNREAD[-1], "N0"])]]), append=True)
    assert available(live) == {*TRAIN["item"], "new 1", "new 2", UNREAD[-1], "N0"}
    new._inherit(live, time.time())
    assert available(new) == available(live) - {"N0"}  # That one was taken out of the table.


def test_a_kept_item_ranks_as_its_text_would_and_is_encoded_when_it_is_next_listed(models):
    live, new = models
    live.refresh(NEW, append=True)
    new._inherit(live, time.time())

    def vector():
        items = storage.read_items(new.service.state)
        return items.vectors[items.find(["new 2"])[0]].copy(), items.contents.all()

    estimate, encoded = vector()
    assert not encoded
    new.refresh(NEW, append=True)
    exact, encoded = vector()
    assert encoded and np.linalg.norm(estimate - exact) < 0.05 * np.linalg.norm(exact)


def test_an_item_that_a_retraining_saw_first_comes_out_with_the_next_refresh(models):
    live, new = models
    new._inherit(live, time.time())
    assert available(new) == set(TRAIN["item"])
    new.refresh(pd.concat([UNDATED[1:], pd.DataFrame({"item": ["nightly"], "title": ["moon"]})]))
    assert available(new) == {*TRAIN["item"], "nightly"}


@pytest.mark.parametrize("how", ["unlisted", "expired", "untitled"])
def test_a_withdrawal_during_the_training_stands(models, how):
    (live, new), started, chosen = models, time.time(), UNDATED["item"] == READ
    tables = {
        "unlisted": UNDATED[~chosen],
        "expired": UNDATED.assign(expires=np.where(chosen, "2020-01-01", "")),
        "untitled": UNDATED.assign(title=UNDATED["title"].mask(chosen, "")),
    }
    live.refresh(tables[how])
    new._inherit(live, started)
    assert available(new) == set(TRAIN["item"]) - {READ}
    new.refresh(UNDATED)
    assert READ in available(new)


def test_the_table_of_a_later_training_overrules_a_withdrawal_and_says_so(models, caplog):
    live, new = models
    live.refresh(UNDATED[UNDATED["item"] != READ])
    new._inherit(live, time.time())
    assert READ in available(new) and "1 items that a refresh withdrew" in caplog.text


def test_what_a_refresh_counted_during_the_training_is_kept_once(models):
    (live, new), started = models, time.time()
    last = LATER[-1:].assign(item="new 2")
    live.refresh(pd.concat([UNDATED, NEW]), pd.concat([EVENTS, last]))
    for _ in range(2):
        new._inherit(live, started)
    assert new.refresh(events=LATER)["counted"] == 0

    ids = [*UNDATED["item"][1:], "new 2"]
    found = []
    for model in models:
        catalogue = storage.read_catalogue(model.service.state)
        rows, counts = catalogue.items.find(ids), catalogue.counts
        found.append([counts["decayed"][..., rows], counts["successors"][rows][:, rows].toarray()])
    for theirs, ours in zip(*found, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-6)


def test_clicks_from_before_the_training_are_not_kept_if_its_log_lacks_them(models):
    live, new = models
    live.refresh(events=EVENTS)
    before = arrays(new)["decayed"]
    new._inherit(live, time.time())
    np.testing.assert_array_equal(arrays(new)["decayed"], before)


def test_another_catalogue_with_the_same_ids_gives_nothing(models):
    live, new = models
    live.refresh(pd.concat([UNDATED, NEW]).assign(title="another site"), EVENTS)
    before = arrays(new)
    new._inherit(live, 0.0)
    np.testing.assert_equal(arrays(new), before)


@pytest.mark.parametrize("version", [1, 2])
def test_a_live_version_of_an_earlier_format(tmp_path, version):
    live, new, started = stored(version, tmp_path), stored(version, tmp_path), time.time()
    before = available(new)
    live.refresh(NEW, append=True)
    new._inherit(live, started)
    assert available(new) == {*before, "new 1", "new 2"}
