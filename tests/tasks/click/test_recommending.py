"""`recommend`, `recommend_all`, `similar` and `explain`, on more items than are retrieved."""

import json

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from rec_tag.cli.main import main
from rec_tag.errors import OptionError
from tests.tasks.click.news import BY_ID, END, EVENTS, ITEMS, TRAIN

OLD = ITEMS[ITEMS["published"] < END]
SPACE = OLD["item"][OLD["category"] == "space"][-30:-20].tolist()
SPECS = pytest.mark.parametrize("spec", ["recommender", "dnn"])


@SPECS
@pytest.mark.parametrize("at", [END, None])
def test_a_new_user_gets_recent_items_even_long_after_the_log(news, spec, at):
    published = BY_ID["published"][news(spec).recommend([], at=at)["item"]]
    assert published.median() > END - pd.Timedelta(days=2)
    assert at is None or published.max() <= at


@SPECS
def test_a_history_draws_its_topic_and_an_item_with_no_events_is_ranked_by_its_text(news, spec):
    model = news(spec)
    titles = {"near": "a report on moon and rocket today", "far": "a report on soup and chef today"}
    new = pd.DataFrame({"item": [*titles], "title": titles.values(), "published": END})
    model.refresh(new, append=True)
    listed = model.recommend(SPACE, top_k=100, at=END)["item"].tolist()
    assert listed.index("near") < [*listed, "far"].index("far")
    assert np.mean(BY_ID["category"].reindex(listed[:10]) == "space") >= 0.3


def test_filters_apply_before_retrieval_so_the_list_is_full(news):
    model = news()
    excluded = OLD["item"][OLD["category"] == "food"][-40:]
    listed = BY_ID.loc[model.recommend(SPACE, 50, END, "FOOD", exclude=excluded)["item"]]
    assert len(listed) == 50 and set(listed["category"]) == {"food"}
    assert not set(listed["title"]) & set(BY_ID["title"][excluded])

    young = OLD[OLD["published"] >= END - pd.Timedelta("12h")]
    listed = model.recommend([], 100, END, max_age="12h")["item"]
    assert sorted(BY_ID["title"][listed]) == sorted(set(young["title"]))


def test_no_title_is_listed_twice_or_after_it_was_read(news):
    model = news()
    copies = pd.DataFrame({"item": [f"copy {n}" for n in range(600)], "published": END})
    model.refresh(copies.assign(title=["Live blog", "live  BLOG"] * 300), append=True)
    listed = model.recommend([], 100, END)["item"]
    assert len(listed) == 100 and listed.str.startswith("copy").sum() == 1
    assert BY_ID["title"].reindex(listed).is_unique

    read = ["copy 7", *OLD["item"][-400:]]
    listed = BY_ID.loc[model.recommend(read, 100, END)["item"]]
    assert len(listed) == 100 and not set(listed["title"]) & set(OLD["title"][-400:])


def test_every_users_list_is_what_they_would_get_alone(news, caplog):
    model = news()
    lists = model.recommend_all(EVENTS, top_k=5, at=END).set_index("user")
    assert set(lists.index) == set(TRAIN["user"]) and "has counted" not in caplog.text
    for user, own in list(TRAIN.groupby("user"))[:8]:
        alone = model.recommend(own, 5, END)
        assert lists["items"][user] == alone["item"].tolist()
        assert lists["scores"][user] == pytest.approx(alone["score"].tolist(), abs=1e-4)

    chosen = model.recommend_all(EVENTS, at=END, users=["stranger", "U3"])
    assert chosen["user"].tolist() == ["stranger", "U3"]
    assert chosen["items"][0] == model.recommend([], at=END)["item"].tolist()
    assert model.recommend_all(EVENTS[:0]).empty


def test_a_time_before_the_counted_events_is_pointed_out(news, caplog):
    listed = news().recommend([], at="2001-01-05")["item"]
    assert "has counted events up to 2001-01-13" in caplog.text
    assert BY_ID["published"][listed].max() <= pd.Timestamp("2001-01-05")


def test_the_command_writes_a_line_for_each_user(news, tmp_path, monkeypatch):
    model = news()
    monkeypatch.setattr("rec_tag.api.load", lambda folder: model)
    EVENTS.to_csv(tmp_path / "events.csv", index=False)
    filters = ["--top-k", "3", "--at", "2001-01-14", "--category", "food", "--max-age", "2d"]
    out = tmp_path / "lists.jsonl"
    assert main(["recommend", "model", "--data", str(tmp_path), "--out", str(out), *filters]) == 0
    expected = model.recommend_all(EVENTS, 3, END, "food", "2d").to_dict("records")
    assert [json.loads(line) for line in out.read_text().splitlines()] == expected


def test_similar_items_share_a_topic_or_their_readers(news):
    model = news()
    listed = BY_ID.loc[model.similar(SPACE[0], top_k=20)["item"]]
    assert np.mean(listed["category"] == "space") > 0.5 and listed["title"].is_unique
    assert BY_ID["title"][SPACE[0]] not in set(listed["title"])

    soup = OLD["item"][OLD["category"] == "food"].iloc[0]
    assert soup not in listed.index
    users = np.repeat([f"new {n}" for n in range(20)], 2)
    times = END + pd.to_timedelta(np.arange(40), "s")
    model.refresh(
        events=pd.DataFrame({"user": users, "item": [SPACE[0], soup] * 20, "time": times})
    )
    assert soup in model.similar(SPACE[0])["item"].tolist()
    with pytest.raises(OptionError, match="knows no item 'nothing'"):
        model.similar("nothing")


def test_an_explanation_has_the_recommended_score_and_names_the_signals(news):
    model = news()
    best = model.recommend(SPACE, top_k=1).iloc[0]
    explanation = model.explain(SPACE, top_k=1).set_index("part")
    names = "recency", "trending", "co-visits", "taste", "text", "attributes", "repeats"
    signals = {f"signal: {name}" for name in names}
    assert set(explanation.index) == {*SPACE, *signals}
    assert explanation["score"].iloc[0] == pytest.approx(best["score"], abs=1e-4)
    assert explanation["weight"][["signal: recency", "signal: text"]].min() > 0


def test_a_rows_list_does_not_depend_on_its_batch(news):
    def ask(histories, categories, times):
        found = news().service.signatures["recommend_filtered"](
            history=tf.constant(["\t".join(history) for history in histories]),
            exclude=tf.constant([""] * len(histories)),
            category=tf.constant(categories),
            at=tf.constant(times, tf.float64),
            max_age=tf.zeros(len(histories), tf.float64),
        )
        return found["items"].numpy()[0], found["scores"].numpy()[0]

    alone = ask([SPACE], [""], [END.timestamp()])
    beside = ask([SPACE, OLD["item"][-500:], []], ["", "", "food"], [END.timestamp(), 0, 0])
    np.testing.assert_equal(beside[0], alone[0])
    np.testing.assert_allclose(beside[1], alone[1], atol=1e-4)
