import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import rec_tag
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError, OptionError
from rec_tag.models.click.sampling import ExampleSampler
from rec_tag.tasks import TASKS
from rec_tag.testing.planted import planted
from tests.click_files import as_mind, plain, write_mind
from tests.quick import quick_options

DATA = planted("click")
EVENTS, ITEMS = DATA.test
TASK = TASKS["click"]


def test_validation_is_the_latest_tenth_of_the_impressions():
    split = TASK.split(TASK.read(EVENTS, ReadOptions(items=ITEMS)), None, seed=0)
    assert split.train.times.max() < split.valid.times.min()
    assert split.valid.rankable().sum() == pytest.approx(0.1 * 1000, abs=2)


def test_impressions_of_one_moment_split_in_file_order(tmp_path):
    folder = write_mind(tmp_path, [f"{n}\tU\t1573304400\tN1\tN2-1 N3-0" for n in range(5)])
    assert TASK.split(TASK.read(folder, ReadOptions()), None, 0).valid.ids.tolist() == ["4"]


def test_examples_are_row_numbers_with_fresh_negatives_from_their_own_impression(tmp_path):
    lines = ["1\tU\t1\tN1 N2 N3\tN4-1 N5-0 N6-0 N7-0", "2\tV\t2\t\tN8-1 N9-0", "3\tW\t3\t\tN1-0"]
    examples = ExampleSampler(
        TASK.read(write_mind(tmp_path, lines), ReadOptions()), history=2, negatives=9
    )
    negatives = []
    for epoch in (1, 2):
        drawn = example_rows(examples, epoch, 20, 0)
        assert {(click, history) for click, history, _ in drawn} == {(3, (1, 2)), (7, (-1, -1))}
        assert all(set(others) <= ({8} if click == 7 else {4, 5, 6}) for click, _, others in drawn)
        negatives.append(sorted(others for _, _, others in drawn))
    assert negatives[0] != negatives[1]


def test_a_history_example_never_holds_its_own_answer(tmp_path):
    lines = ["1\tU\t1\tN1 N2 N3 N4\tN8-1 N9-0", "2\tV\t2\tN5 N6\tN8-1 N9-0"]
    examples = ExampleSampler(
        TASK.read(write_mind(tmp_path, lines), ReadOptions()), history=2, negatives=3
    )
    drawn = example_rows(examples, 0, 0, 200)
    found = {(click, history) for click, history, _ in drawn}
    assert found == {(0, (1, 2)), (1, (0, 2)), (2, (0, 1)), (3, (1, 2)), (4, (-1, 5)), (5, (-1, 4))}
    assert {item for _, _, others in drawn for item in others} == set(range(6))


def example_rows(examples, seed, *counts):
    """Each example's click, history and negatives."""
    rows = examples.to_rows()(examples.draw(np.random.default_rng(seed), *counts))
    return [
        (shown[place], tuple(history), np.delete(shown, place).tolist())
        for histories, group in zip(rows["history"].numpy(), rows["candidates"], strict=True)
        for place, (history, shown) in enumerate(zip(histories, group, strict=True))
    ]


@pytest.mark.parametrize("only_clicks", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_later_clicks_leave_a_fixed_length_run_unchanged(tiny_bert, only_clicks):
    events = EVENTS[EVENTS["clicked"] == 1].drop(columns="clicked") if only_clicks else EVENTS
    events = events.drop_duplicates(["user", "item"]) if only_clicks else events
    late = events["time"] > events["time"].quantile(0.93)  # All of it is validation data.
    # Each late row gets an item of its own, which nothing earlier knows.
    new = pd.DataFrame({"item": [f"X{n}" for n in range(late.sum())], "title": "storm and snow"})
    changed = events.copy()
    changed.loc[late, "item"] = new["item"].to_numpy()
    name, options = quick_options("dnn:epochs=2,patience=0,pretrain_epochs=1", tiny_bert)
    models = [
        rec_tag.fit(name, events=log, items=pd.concat([ITEMS, new]), verbose=False, **options)
        for log in (events, changed)
    ]
    assert models[0].metrics != models[1].metrics
    for weights in zip(*(model.keras_model.get_weights() for model in models), strict=True):
        np.testing.assert_allclose(*weights, atol=1e-6)
    assert ("sampled_negatives" in models[0].metrics) == only_clicks


def test_a_longer_log_is_scored_after_the_end_of_training_with_earlier_history(trained, tmp_path):
    model = trained("rnn")
    folder = as_mind(tmp_path, EVENTS, ITEMS)
    lines = (folder / "behaviors.tsv").read_text().splitlines()
    ended = DATA.train[0]["time"].max().timestamp()
    later = [line for line in lines if float(line.split("\t")[2]) > ended]
    (folder / "behaviors.tsv").write_text("\n".join(later))
    from_events, from_mind = model.evaluate(DATA.test), model.evaluate(folder)
    for name in "auc", "mrr", "ndcg@5", "auc_pooled":
        assert from_events[name] == pytest.approx(from_mind[name], abs=1e-5)
    assert model.evaluate(DATA.train) == pytest.approx(model.metrics)
    assert model.evaluate(DATA.test, since="2001-01-01")["impressions_left_out"] > 1000
    with pytest.raises(DataError, match="--since"):
        model.evaluate(EVENTS[:3000], items=ITEMS)


def test_a_log_of_clicks_alone_is_scored_against_sampled_items_and_says_so(trained):
    metrics = trained("rnn").evaluate(
        EVENTS.query("clicked == 1").drop(columns="clicked"), items=ITEMS
    )
    assert metrics["sampled_negatives"] == 20 and metrics["auc"] > 0.55


def test_predictions_keep_the_order_and_equal_the_raw_title_signature(trained, tmp_path):
    model, titles = trained("rnn"), dict(zip(ITEMS["item"], ITEMS["title"], strict=True))
    titles |= {"NEW": "an unseen comet", "NONE": ""}
    many = " ".join([*titles, *titles])
    lines = ["b\tU\t2\tN1 N2 N3 N4 N5 N6 NEW NONE\tN7 NEW NONE", f"a\tV\t1\t\t{many}"]
    folder = write_mind(tmp_path, lines, [f"{id}\t\t\t{title}" for id, title in titles.items()])
    predictions = model.predict(folder)
    assert predictions["id"].tolist() == ["b", "a"]
    assert predictions["candidates"].tolist() == [["N7", "NEW", "NONE"], many.split()]
    for line, row in zip(lines, predictions.itertuples(), strict=True):
        scores = model.service.signatures["serving_default"](
            history=tf.constant([[titles[id] for id in line.split("\t")[3].split()]], tf.string),
            candidates=tf.constant([[titles[id] for id in row.candidates]]),
        )["scores"]
        np.testing.assert_allclose(row.scores, scores[0], atol=1e-4)
    best = model.predict(folder, top_k=1).iloc[0]
    assert best["scores"] == [max(predictions["scores"][0])]
    with pytest.raises(DataError, match="only be given to predict"):
        model.evaluate(folder)


def test_titles_that_the_encoder_cannot_read_are_refused(tiny_bert):
    with pytest.raises(OptionError, match="multilingual"):
        rec_tag.fit("rnn", EVENTS, items=ITEMS.assign(title="今天的新闻"), encoder=tiny_bert)


def test_a_users_validation_log_may_have_other_items(tmp_path):
    train = write_mind(tmp_path / "train", ["1\tU\t1\tN1\tN2-1 N3-0"])
    valid = write_mind(tmp_path / "valid", ["2\tU\t2\tX\tY-1 X-0"], ["Y\t\t\ty", "X\t\t\tx"])
    split = TASK.split(TASK.read(train, ReadOptions()), TASK.read(valid, ReadOptions()), 0)
    assert plain(split.train) == [(["N1"], {"N2": 1, "N3": 0})]
    assert plain(split.valid) == [(["X"], {"Y": 1, "X": 0})]


def test_predict_ranks_every_row_of_a_log_without_labels(trained, caplog):
    shown = EVENTS[-3000:]
    assert shown.duplicated(["user", "item"]).any()
    ranked = trained("rnn").predict(shown.drop(columns="clicked"), items=ITEMS)
    assert np.hstack(ranked["candidates"].tolist()).tolist() == shown["item"].tolist()
    assert "no user has a history" in caplog.text


@pytest.mark.slow
def test_since_picks_the_rows_to_score_and_leaves_training_alone(trained, tiny_bert):
    since = str(EVENTS["time"].iloc[-301])
    whole = trained("rnn").predict(EVENTS, items=ITEMS)
    later = trained("rnn").predict(EVENTS, items=ITEMS, since=since)
    assert later["id"].tolist() == whole["id"][-30:].tolist()
    np.testing.assert_allclose(later["scores"].tolist(), whole["scores"][-30:].tolist(), atol=1e-4)
    clicks = EVENTS[EVENTS["clicked"] == 1].drop(columns="clicked")
    settings = {"since": since, "epochs": 1, "encoder": tiny_bert, "verbose": False}
    table = rec_tag.compare(["dnn"], (EVENTS[:-1000], ITEMS), test=(clicks, ITEMS), **settings)
    assert table["error"].isna().all() and "sampled_negatives" in table


def test_a_history_of_unknown_ids_is_pointed_out(trained, caplog):
    assert trained("rnn").recommend(["nothing"]).equals(trained("rnn").recommend([]))
    assert caplog.text.count("knows none of these") == 1


@pytest.mark.parametrize("clicks", [90, 3000])
def test_one_busy_user_does_not_fill_validation(clicks):
    times = EVENTS["time"].max() + pd.to_timedelta(np.arange(clicks).repeat(2), "s")
    bot = pd.DataFrame({"user": "bot", "item": ["N1", "N2"] * clicks, "time": times})
    events = pd.concat([EVENTS, bot.assign(clicked=[1, 0] * clicks)])
    valid = TASK.split(TASK.read(events, ReadOptions(items=ITEMS)), None, seed=0).valid
    users = valid.users[valid.rankable()]
    assert np.mean(users == "bot") < 0.2 and np.sum(users != "bot") >= 80
