"""The benchmark's own replay, against values worked by hand."""

from math import log2

import numpy as np
import pandas as pd
import pytest

from benchmarks.clicks import peer_replay, replay
from benchmarks.clicks.replay import HOUR, Log

PUBLISHED = {"a": 0, "b": 1, "c": 2, "d": 3, "late": 10.5 * HOUR}
TRAIN = [("u", "a", 1), ("v", "a", 1.1), ("w", "a", 1.2), ("v", "b", 9), ("w", "b", 9.5)]
LATER = [
    ("u", "b", 10),
    ("u", "a", 10.1),  # Read before, so it is no truth.
    ("u", "c", 10.2),
    ("v", "late", 10.6),  # Not published when the hour began, so v makes no request.
    ("new", "late", 12.5),
    ("u", "d", 12.6),
]


def log_of(rows):
    events = pd.DataFrame(rows, columns=["user", "item", "time"])
    return Log(events.assign(time=(events["time"] * HOUR).astype(int)), pd.Series(PUBLISHED))


def lists(peer=None, rows=LATER, settings=None, **ranking):
    log = log_of(TRAIN + rows)
    replayer = peer_replay.Replayer(peer, log, 10 * HOUR, settings or {})
    return list(replayer.lists(list(log.hours(10 * HOUR)), peer_replay.Ranking(**ranking)))


class Rarest:
    """A peer that prefers the items with the fewest clicks."""

    def __init__(self, events, sign=-1):
        counts = events["item"].value_counts()
        self.items, self.scores = counts.index, sign * counts.to_numpy(float)

    def score(self, histories):
        return np.tile(self.scores, (len(histories), 1))


def test_requests_hold_earlier_clicks_and_the_hours_first_clicks_on_published_items():
    first, second = log_of(TRAIN + LATER).hours(log_of(TRAIN).end)
    assert (first.start, list(first.available)) == (10 * HOUR, ["a", "b", "c", "d"])
    assert (first.histories, first.truths) == ([["a"]], [{"b", "c"}])
    assert (second.start, len(second.available)) == (12 * HOUR, 5)
    assert (second.histories, second.truths) == ([[], ["a", "b", "c"]], [{"late"}, {"d"}])


def test_metrics_are_means_over_requests():
    hours = list(log_of(TRAIN + LATER).hours(10 * HOUR))
    found = replay.metrics(hours, [["d", "c"], ["late", "a"], ["late"]])
    first = (1 / log2(3)) / (1 + 1 / log2(3))
    assert list(found.values()) == pytest.approx([(0.5 + 1 + 0) / 3, (first + 1 + 0) / 3, 4 / 5])


def test_a_list_has_ten_unread_items_with_ties_in_order_and_the_unscored_last():
    scores = np.array([[np.nan, -5, 9, 1, 1, *[np.nan] * 8]])
    [found] = replay.top_items(scores, pd.Index(list("abcdefghijklm")), [["c", "f", "unknown"]])
    assert "".join(found) == "debaghijkl"


@pytest.mark.parametrize(
    ("fallback", "new_users_list"),
    [
        ("newest", ["late", "d", "c", "b", "a"]),
        ("popular", ["a", "b", "late", "d", "c"]),  # 3 and 2 clicks in training.
        ("1h", ["b", "late", "c", "a", "d"]),  # 0.55, 0.38, 0.29, 0.002 and 0.
    ],
)
def test_baselines(fallback, new_users_list):
    assert lists(fallback=fallback)[1] == new_users_list


def test_a_peer_scores_only_the_items_and_histories_it_was_fitted_on():
    once, hourly = (
        lists(Rarest, settings=each, fallback="newest") for each in ({}, {"refit": "1h"})
    )
    assert once[0] == hourly[0] == ["b", "d", "c"]
    assert once[1] == hourly[1] == ["late", "d", "c", "b", "a"]
    rows = [*LATER, ("w", "d", 12.7)]
    assert lists(Rarest, rows, fallback="popular")[-1] == ["late", "d", "c"]
    assert lists(Rarest, rows, {"refit": "1h"}, fallback="newest")[-1] == ["late", "c", "d"]


def test_old_events_and_old_items_can_be_left_out():
    assert lists(Rarest, settings={"window": "2h"}, fallback="newest")[0] == ["d", "c", "b"]
    assert lists(Rarest, max_age="9h", fallback="newest")[0] == ["d", "c", "b"]


def test_a_requests_own_hour_and_later_ones_do_not_shape_its_list():
    burst = [(f"x{n}", "d", hour) for n, hour in enumerate([10, 10.5, 11, 12] * 3)]
    calm, busy = (
        lists(Rarest, rows, {"refit": "1h"}, fallback="1h") for rows in (LATER, LATER + burst)
    )
    assert calm[0] == busy[0] == ["b", "d", "c"]


def test_tuning_takes_the_best_settings_on_the_end_of_the_training_data():
    train = log_of([*TRAIN, ("x", "c", 9.6), ("u", "c", 10)])
    found = peer_replay.tune(Rarest, train, None, {"validation": ["1h"], "sign": [1, -1]})
    assert found == {"best": {"sign": -1, "catalogue_ndcg@10": 1.0}, "trials": 2}
