import shlex
from pathlib import Path

import numpy as np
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

EVENTS, ITEMS = click_sample(readers=150, impressions=600, titles=200, earlier_clicks=12)


@pytest.fixture(scope="module")
def model(tiny_bert):
    name, options = quick_options("recommender", tiny_bert)
    items = ITEMS.assign(subcategory=ITEMS["category"] + "s", abstract="about " + ITEMS["category"])
    return rec_tag.fit(name, EVENTS, items=items, verbose=False, **options)


def scores(model, history, candidates):
    request = {"history": [history], "candidates": [candidates]}
    tensors = {name: tf.constant(rows, tf.string) for name, rows in request.items()}
    return model.service.signatures["serving_default"](**tensors)["scores"].numpy()[0]


def test_appeal_by_hand(tmp_path):
    lines = ["1\tU\t1\t\tN1-1 N2-0", "2\tV\t2\t\tN1-1 N2-0"]
    log = read_clicks(write_mind(tmp_path, lines), ReadOptions(), {})
    titles = np.eye(9, dtype=np.float32)
    appeal = CtrPrior(log, titles)
    far = np.exp(-4)  # Both items expect one click; the first gets two.
    shrinkage = 0.3 * (1 + far)
    logs = np.log((np.array([2, 2 * far]) + shrinkage) / (1 + far + shrinkage))
    np.testing.assert_allclose(appeal(titles[:3]), [*logs / logs.std(), 0], atol=1e-5)


def test_it_beats_the_untrained_cosine(model):
    """On other readers, and on other titles under the same ids."""
    events, items = click_sample(readers=150, impressions=1000, titles=200, seed=1)
    outcome, baselines = model.assess(events, items=items, since="2001-01-08")
    (baseline,) = baselines.values()
    assert outcome.metrics()["auc"] > baseline.metrics()["auc"] + 0.01


def test_a_new_reader_gets_the_more_appealing_of_two_unseen_titles(model):
    catchy, plain = scores(model, [], ["the shocking secret of snow", "weekly update on snow"])
    assert catchy > plain
    best = ITEMS.set_index("item")["title"][model.recommend([], top_k=10)["item"]]
    assert best.str.contains("shocking|amazing").all()


def test_a_readers_minor_interest_still_counts(model):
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


def test_a_log_with_no_histories_still_trains(tiny_bert, tmp_path):
    lines = [f"{n}\tU{n}\t{n}\t\tN1-1 N2-0" for n in range(4)]
    model = rec_tag.fit(
        "recommender", write_mind(tmp_path, lines), encoder=tiny_bert, verbose=False
    )
    assert model.metrics["auc"] == 1


def test_the_manuals_daily_recipe(tiny_bert, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[3] / "docs/serving.md").read_text("utf-8")
    block = page.split("## Daily retraining")[1].split("```")[1]
    evaluate, train, refresh = [
        shlex.split(line)[1:] for line in block.splitlines() if line[:7] == "rec-tag"
    ]
    train += ["--encoder", tiny_bert, "--towers", "1", "--epochs", "1"]
    monkeypatch.chdir(tmp_path)
    Path("log").mkdir()
    ITEMS.to_csv("log/items.csv", index=False)
    EVENTS[EVENTS["time"] < "2001-01-14"].to_csv("log/events.csv", index=False)
    assert main(train) == 0

    EVENTS.to_csv("log/events.csv", index=False)
    assert [main(evaluate), main(train), main(refresh)] == [0, 0, 0]
    assert "Scoring what happened after 2001-01-13" in capsys.readouterr().err
    assert rec_tag.load(refresh[1]).path.name == "3"
