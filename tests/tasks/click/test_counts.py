import numpy as np
import pandas as pd
import pytest

from rec_tag.data.clicks.reader import read_events_alone
from rec_tag.data.read_options import ReadOptions
from rec_tag.tasks.click.catalogue import titles
from rec_tag.tasks.click.catalogue.counts import Counts
from rec_tag.tasks.click.catalogue.events import Events
from rec_tag.tasks.click.signals.trending import (
    CLICKS,
    EXPECTED_CLICKS,
    HALF_LIFE_HOURS,
    IMPRESSION_CLICKS,
)

START = 1_700_000_000


def events(rows):
    """Rows are a user, an item's number, an hour and, optionally, whether it was clicked."""
    table = pd.DataFrame(rows, columns=["user", "item", "time", "clicked"][: len(rows[0])])
    table["time"] = START + 3600 * table["time"]
    clicks = read_events_alone(table, ReadOptions(), {})
    return Events.of(clicks, clicks.items["item"].to_numpy(int))


def test_counts_and_covisits_by_hand():
    rows = [("a", 0, 0), ("a", 1, 1), ("a", 2, 2), ("b", 2, 1), ("b", 2, 2), ("", 2, 2), ("", 2, 2)]
    counts = Counts.empty(3).plus(events(rows))
    assert counts["decayed"][CLICKS, HALF_LIFE_HOURS.index(1)].tolist() == [0.25, 0.5, 3.5]
    assert counts["decayed"][CLICKS, -1].tolist() == [1, 1, 4]
    successors = np.array([[0, 1, 0.75], [0, 0, 1], [0, 0, 0]])
    assert counts["successors"].toarray().tolist() == successors.tolist()
    assert counts["covisits"].toarray().tolist() == (successors + successors.T).tolist()


def test_expected_clicks_are_an_even_share_of_each_impressions():
    rows = [("a", 0, 0, 1), ("a", 1, 0, 0), *(("b", n, 0, int(n == 0)) for n in range(4))]
    decayed = Counts.empty(4).plus(events(rows))["decayed"][:, -1]
    assert decayed[IMPRESSION_CLICKS].tolist() == [2, 0, 0, 0]
    assert decayed[EXPECTED_CLICKS].tolist() == [0.75, 0.75, 0.25, 0.25]


def test_clicks_of_one_moment_are_covisits():
    assert Counts.empty(2).plus(events([("a", 0, 0), ("a", 1, 0)]))["covisits"][0, 1] == 1


def test_covisits_are_bounded_for_each_item_and_the_strongest_stay(monkeypatch):
    monkeypatch.setattr("rec_tag.tasks.click.signals.covisits.COVISITS_PER_ITEM", 3)
    pairs = [*range(1, 20), 7, 7]
    rows = [row for n, item in enumerate(pairs) for row in ((f"u{n}", 0, 0), (f"u{n}", item, 1))]
    covisits = Counts.empty(20).plus(events(rows))["covisits"]
    assert np.diff(covisits.indptr).max() == 3 and covisits[0, 7] == 3


def test_nearest_titles_are_scikit_learns_cosines_and_single_words_are_not_kept():
    from sklearn.feature_extraction.text import TfidfVectorizer

    texts = pd.Series(["red rocket lands", "red rocket", "red soup lands", "soup 5550123456 zebra"])
    words = titles.shared_words(titles.hashed_words(texts), titles.title_keys(texts))
    tfidf = TfidfVectorizer(min_df=2).fit_transform(texts).toarray()
    expected = tfidf @ tfidf.T * (1 - np.eye(4))
    assert titles.nearest_titles(words).toarray() == pytest.approx(expected, abs=1e-6)
    assert len(np.unique(words.indices)) == 4
