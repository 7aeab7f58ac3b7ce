"""The replay, against a slow one that uses only pandas and the public methods."""

import math

import numpy as np
import pandas as pd
import pytest

from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import OptionError
from rec_tag.metrics.replay import JointOutcome, ReplayOutcome
from rec_tag.tasks.click.evaluation.assessment import assess
from tests.tasks.click.news import BY_ID, END, EVENTS, ITEMS, LATER, TRAIN

HOUR = pd.Timedelta(hours=1)


def slow_replay(rank, before_hour=lambda start: None):
    """`rank(start, history, unread)` gives a list. Returns recall, nDCG and coverage at 10."""
    recalls, gains, listed = [], [], set()
    for start, clicks in LATER.groupby(LATER["time"].dt.floor("h")):
        before_hour(start)
        for user, own in clicks.groupby("user"):
            history = EVENTS[(EVENTS["user"] == user) & (EVENTS["time"] < start)]
            unread = BY_ID[BY_ID["published"] <= start].drop(history["item"])
            if truth := set(own["item"]) & set(unread.index):
                best, last = list(rank(start, history, unread))[:10], start
                recalls.append(len(truth & set(best)) / len(truth))
                dcg = sum(1 / math.log2(n + 2) for n, item in enumerate(best) if item in truth)
                gains.append(dcg / sum(1 / math.log2(n + 2) for n in range(min(len(truth), 10))))
                listed |= set(best)
    return np.mean(recalls), np.mean(gains), len(listed) / (ITEMS["published"] <= last).sum()


def figures(outcome):
    metrics = outcome.metrics()
    return metrics["catalogue_recall@10"], metrics["catalogue_ndcg@10"], metrics["coverage@10"]


@pytest.mark.parametrize("refresh_every", [None, "6h", pytest.param("1h", marks=pytest.mark.slow)])
def test_the_model_and_the_baselines_score_as_in_a_slow_replay(news, refresh_every):
    model = news()
    outcome, baselines = model.assess(EVENTS, items=ITEMS, refresh_every=refresh_every)

    def known(start):
        return EVENTS[EVENTS["time"] < (start.floor(refresh_every) if refresh_every else END)]

    def by_count(half_life):
        def rank(start, history, unread):
            weights = 0.5 ** (
                (known(start)["time"].max() - known(start)["time"]) / HOUR / half_life
            )
            counts = weights.groupby(known(start)["item"]).sum().reindex(unread.index).fillna(0)
            return unread.assign(count=counts).sort_values(["count", "published"]).index[::-1]

        return rank

    hours = model.manifest.facts["trending_hours"]["refreshed" if refresh_every else "fixed"]
    expected = {
        "newest first": slow_replay(lambda start, history, unread: unread.index[::-1]),
        "trending": slow_replay(by_count(hours)),
        "most popular": slow_replay(by_count(np.inf)),
    }
    for name, values in expected.items():
        assert figures(baselines[name]) == pytest.approx(values), name
    of_earlier_user = TRAIN.index[~TRAIN["user"].isin(LATER["user"])][0]
    served = slow_replay(
        lambda start, history, unread: model.recommend(history, at=start)["item"],
        # The replay adds each interval's events. The whole log would be counted afresh, which
        # rounds and prunes a little differently, so this leaves out a click of an earlier user.
        lambda start: model.refresh(events=known(start).drop(of_earlier_user)),
    )
    assert figures(outcome) == pytest.approx(served)


def test_changing_later_events_changes_no_earlier_request(news):
    model, noon = news(), END + 12 * HOUR
    changed = EVENTS.copy()
    changed.loc[changed["time"] >= noon, "item"] = "N1100"
    # With no dates, even which items are available depends on the events.
    options = ReadOptions(items=ITEMS.drop(columns="published"), refresh_every="1h")
    first, second = (
        assess(model.service, model.task.read(events, options, model.service.metadata))
        for events in (EVENTS, changed)
    )
    for kind in "hourly", "before_events":
        ours, theirs = (getattr(each.replay, kind) for each in (first, second))
        earlier = int(np.sum(ours.requests.times < noon.timestamp()))
        assert earlier > 10 and len(ours.requests) != len(theirs.requests)
        for name, lists in ours.lists.items():
            np.testing.assert_array_equal(lists[:earlier], theirs.lists[name][:earlier], name)
    shown = first.impressions.candidates.lengths[first.impressions.times < noon.timestamp()].sum()
    np.testing.assert_allclose(first.scores[:shown], second.scores[:shown], atol=1e-5)


def test_a_refresh_with_the_scored_events_does_not_flatter_the_model(news):
    model = news()
    before, list_before = model.evaluate(EVENTS, items=ITEMS), model.recommend(["N900"])
    assert model.recommend(["N900"]).equals(list_before)
    model.refresh(events=EVENTS)
    refreshed = model.recommend(["N900"])
    assert model.evaluate(EVENTS, items=ITEMS) == pytest.approx(before)
    assert model.recommend(["N900"]).equals(refreshed) and not refreshed.equals(list_before)


@pytest.mark.parametrize("spec", ["recommender", "dnn"])
def test_for_clicks_alone_the_replay_is_the_headline_and_the_model_beats_each_baseline(news, spec):
    model = news(spec)
    assert model.metric == "catalogue_ndcg@10" and "auc" not in model.headline
    outcome, baselines = model.assess(EVENTS, items=ITEMS, refresh_every="1h")
    assert outcome.metrics()["refresh_every_seconds"] == 3600
    for name in "newest first", "trending", "most popular", "item-kNN":
        assert figures(outcome)[1] > figures(baselines[name])[1], name


@pytest.mark.parametrize("interval", ["1", "1M", "0h", "soon"])
def test_an_interval_needs_a_plain_unit(news, interval):
    with pytest.raises(OptionError, match="such as 30m"):
        news().evaluate(TRAIN, items=ITEMS, refresh_every=interval)


def test_the_metrics_by_hand_and_a_paired_resample():
    lists = np.array([[*range(10)], [*range(5, 14), -1]])
    hits = np.zeros((2, 10), bool)
    hits[0, [0, 2]] = hits[1, 1] = True
    outcome = ReplayOutcome(lists, hits, sizes=np.array([2, 4]), available=28)
    second = 1 / math.log2(3)
    ndcg = 1.5 / (1 + second), second / (1 + second + 0.5 + 1 / math.log2(5))
    assert figures(outcome) == pytest.approx((0.625, np.mean(ndcg), 0.5))
    assert outcome.metrics(np.array([1, 1]))["catalogue_recall@10"] == 0.25
    joint, rows = JointOutcome([outcome], size=5, settings={}), np.array([4, 0, 4, 2, 1])
    assert joint.metrics(rows) == joint.metrics(rows.copy())
