import numpy as np
import pytest

from rec_tag.tasks.click.retrieval.dataset import RankingSet
from rec_tag.tasks.click.retrieval.fallback import WithFallback, choose_fallback
from rec_tag.tasks.click.retrieval.features import FEATURES


def requests(count, stale_hours, clicked):
    """Each has 20 candidates, newest first."""
    features = np.zeros((count, 20, len(FEATURES)), np.float32)
    features[..., FEATURES.index("newer items")] = np.log1p(np.arange(20))
    features[..., FEATURES.index("staleness")] = np.log1p(stale_hours)
    hits = np.tile(np.arange(20) == clicked, (count, 1))
    return RankingSet(features, np.ones_like(hits), hits, np.ones(count, int), 1.0)


def oldest_first(features):
    return np.tile(np.arange(20, dtype=np.float32), (len(features), 1))


@pytest.mark.parametrize(
    ("count", "clicked", "first_when_stale"), [(200, 0, 0), (200, 19, 19), (50, 0, 19)]
)
def test_only_a_ranker_that_fails_on_stale_counts_yields_to_newest_first(
    count, clicked, first_when_stale
):
    valid = requests(count, 100, clicked)
    ranker = WithFallback(oldest_first, *choose_fallback(valid, oldest_first(valid.features)))
    assert np.argmax(ranker(requests(1, 100, 0).features)) == first_when_stale
    assert np.argmax(ranker(requests(1, 24, 0).features)) == 19


@pytest.mark.parametrize(("clicked", "hours"), [((0, 19, 0), 48), ((0, 0, 19), 12), ((0, 0, 0), 4)])
def test_the_fallback_starts_where_the_ranker_stops_winning(clicked, hours):
    parts = [requests(200, age, item) for age, item in zip((100, 24, 6), clicked, strict=True)]
    valid = RankingSet(*(np.concatenate([part[n] for part in parts]) for n in range(4)), 1.0)
    assert choose_fallback(valid, oldest_first(valid.features))[0] == hours


def test_a_small_gain_is_not_enough_for_a_margin():
    valid = requests(200, 100, 4)
    scores = -valid.features[..., FEATURES.index("newer items")]
    scores[:, [3, 4]] = scores[:, [4, 3]]  # Fourth in place of fifth gains 11%.
    assert choose_fallback(valid, scores) == (0, 0)
    assert choose_fallback(valid, scores, margin=0.25)[0] == 48
