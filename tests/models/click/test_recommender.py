import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import rec_tag
from rec_tag.cli.main import main
from rec_tag.data.clicks.reader import read_clicks
from rec_tag.data.clicks.sample import click_sample
from rec_tag.data.read_options import ReadOptions
from rec_tag.models.click.recommender.ctr_prior import CtrPrior
from tests.click_files import write_mind
from tests.quick import quick_options

EVENTS, ITEMS = click_sample(
    users=150, impressions=600, titles=200, ageing=False, earlier_clicks=12
)


@pytest.fixture(scope="module")
def model(tiny_bert):
    name, options = quick_options("recommender", tiny_bert)
    items = ITEMS.assign(subcategory=ITEMS["category"] + "s", abstract="about " + ITEMS["category"])
    return rec_tag.fit(name, EVENTS, items=items, verbose=False, **options)


def scores(model, history, candidates):
    request = {"history": [history], "candidates": [candidates]}
    tensors = {name: tf.constant(rows, tf.string) for name, rows in request.items()}
    return model.service.signatures["serving_default"](**tensors)["scores"].numpy()[0]


def test_the_ctr_prior_by_hand(tmp_path):
    lines = ["1\tU\t1\t\tN1-1 N2-0", "2\tV\t2\t\tN1-1 N2-0"]
    log = read_clicks(write_mind(tmp_path, lines), ReadOptions(), {})
    titles = np.eye(9, dtype=np.float32)
    prior = CtrPrior(log, titles)
    far = np.exp(-4)  # Both items expect one click; the first gets two.
    shrinkage = 0.3 * (1 + far)
    logs = np.log((np.array([2, 2 * far]) + shrinkage) / (1 + far + shrinkage))
    np.testing.assert_allclose(prior(titles[:3]), [*logs / logs.std(), 0], atol=1e-5)


@pytest.mark.slow
def test_it_beats_the_untrained_cosine(model):
    """On other users, and on other titles under the same ids."""
    events, items = click_sample(users=150, impressions=1000, titles=200, ageing=False, seed=1)
    outcome, baselines = model.assess(events, items=items, since="2001-01-08")
    [baseline] = [each for name, each in baselines.items() if "cosine" in name]
    assert outcome.metrics()["auc"] > baseline.metrics()["auc"] + 0.01


def test_a_new_user_gets_the_catchier_of_two_unseen_titles(model):
    catchy, plain = scores(model, [], ["the shocking secret of snow", "weekly update on snow"])
    assert catchy > plain


def test_counts_add_to_a_known_id_and_not_to_an_unknown_or_retitled_one(model):
    rows = [("U", "N1", 0, 1), ("U", "N2", 60, None), ("U", "N3", 60, None), ("U", "new", 60, None)]
    events = pd.DataFrame(rows, columns=["user", "item", "time", "clicked"])
    events["time"] = EVENTS["time"].max() + pd.to_timedelta(events["time"] + 1, "s")
    items = pd.concat([ITEMS, pd.DataFrame({"item": ["new"], "title": "snow and rain"})])
    items = items[["item", "title"]].set_index("item")
    items.loc["N3", "title"] = "soup and comet"
    known, *others = model.predict(events, items=items.reset_index())["scores"].iloc[-1]
    expected = scores(model, items["title"][["N1"]], items["title"][["N2", "N3", "new"]])
    assert others == pytest.approx(expected[1:], abs=1e-4)
    assert known != pytest.approx(expected[0], abs=1e-3)


def test_a_users_minor_interest_still_counts(model):
    history = ["a report on stocks and bonds"] * 9 + ["a report on rocket and comet"]
    minor, none = scores(
        model, history, ["a report on rocket and comet", "a report on soup and chef"]
    )
    assert minor > none


def test_each_field_counts_in_any_letter_case(model):
    def vector(**known):
        item = {"title": "snow", "category": "", "subcategory": "", "abstract": ""} | known
        encode = model.service.signatures["encode"]
        return encode(**{name: tf.constant([text]) for name, text in item.items()})["vectors"]

    for known in ({"category": "food"}, {"subcategory": "foods"}, {"abstract": "about food"}):
        assert not np.allclose(vector(**known), vector(), atol=1e-4)
    np.testing.assert_allclose(vector(category="Food "), vector(category="food"), atol=1e-6)
    np.testing.assert_allclose(vector(category="never seen"), vector(), atol=1e-6)


@pytest.mark.slow
def test_a_log_with_no_histories_still_trains(tiny_bert, tmp_path):
    lines = [f"{n}\tU{n}\t{n}\t\tN1-1 N2-0" for n in range(4)]
    model = rec_tag.fit(
        "recommender", write_mind(tmp_path, lines), encoder=tiny_bert, verbose=False
    )
    assert model.metrics["auc"] == 1


@pytest.mark.slow
def test_the_manuals_routine(tiny_bert, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[3] / "docs/recommending.md").read_text("utf-8")
    block = page.split("## Refresh hourly, retrain nightly")[1].split("```")[1]
    refresh, evaluate, train = [
        shlex.split(line)[1:] for line in block.splitlines() if line[:7] == "rec-tag"
    ]
    train += ["--encoder", tiny_bert, "--towers", "1", "--epochs", "1"]
    monkeypatch.chdir(tmp_path)
    Path("log").mkdir()
    ITEMS.to_csv("log/items.csv", index=False)
    EVENTS[EVENTS["time"] < "2001-01-14"].to_csv("log/events.csv", index=False)
    assert main(train) == 0

    EVENTS.to_csv("log/events.csv", index=False)
    assert [main(refresh), main(evaluate), main(train)] == [0, 0, 0]
    assert "Scoring what happened after 2001-01-13" in capsys.readouterr().err
    assert rec_tag.load(refresh[1]).path.name == "3"
