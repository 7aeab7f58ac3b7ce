"""Each click is counted once, against a count that is made row by row."""

import time
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from rec_tag.data.clicks.outliers import without_outliers
from rec_tag.data.clicks.reader import read_clicks, read_events_alone
from rec_tag.data.read_options import ReadOptions
from rec_tag.tasks.click.catalogue import ledger
from rec_tag.tasks.click.catalogue.counting import count, count_training_log
from rec_tag.tasks.click.catalogue.items import Catalogue
from rec_tag.tasks.click.signals.trending import CLICKS, HALF_LIVES

NOW, HOUR, DAY = float(int(time.time())), 3600, 86400
ITEMS = pd.DataFrame({"item": list("ABCDE"), "title": "a title"})
COLUMNS = ["user", "item", "time", "clicked", "impression"]
SETTINGS = settings(derandomize=True, max_examples=15, deadline=None, phases=[Phase.generate])


def table(rows):
    """A row is a user, an item, seconds from now and, optionally, a label and an impression."""
    events = pd.DataFrame(rows, columns=COLUMNS[: len(rows[0]) if rows else 3])
    return events.assign(time=NOW + events["time"])


def training_log(rows):
    return without_outliers(read_clicks(table(rows), ReadOptions(items=ITEMS), {}))


@cache
def empty():
    return Catalogue.of(training_log([("u", "A", 0)]), np.ones((len(ITEMS), 1), np.float32))


def trained(rows):
    return count_training_log(empty(), training_log(rows), NOW)


def refreshed(catalogue, *files):
    """The catalogue after these files, and the last one's tally without its zeros."""
    for rows in files:
        catalogue, tally = count(catalogue, read_events_alone(table(rows), ReadOptions(), {}), NOW)
        assert sum(tally.values()) == len(rows)
    return catalogue, {name: rows for name, rows in tally.items() if rows}


def clicks(catalogue):
    totals = catalogue.counts["decayed"][CLICKS, -1, catalogue.items.find("ABCDE")]
    return {item: total for item, total in zip("ABCDE", totals, strict=True) if total}


def assert_same_counts(ours, theirs):
    assert ours.counts.until == theirs.counts.until
    np.testing.assert_array_equal(ours.counts["decayed"], theirs.counts["decayed"])
    assert not (ours.counts["covisits"] != theirs.counts["covisits"]).nnz
    assert not (ours.counts["successors"] != theirs.counts["successors"]).nnz


def row_by_row(rows):
    """The end, the decayed clicks [half-lives, items] and the successors of a log of clicks."""
    place = dict(zip("ABCDE", empty().items.find("ABCDE"), strict=True))
    histories, first, successors = {}, [], np.zeros((5, 5))
    for user, item, seconds in sorted(rows, key=lambda row: row[2]):
        history = histories.setdefault(user, []) if user else []
        if item not in history:
            first.append((item, seconds))
            for step, earlier in enumerate(reversed(history)):
                successors[place[earlier], place[item]] += 0.75**step
            history.append(item)
    end, decayed = max(seconds for _, seconds in first), np.zeros((len(HALF_LIVES), 5))
    for item, seconds in first:
        decayed[:, place[item]] += 0.5 ** ((end - seconds) / HALF_LIVES)
    return NOW + end, decayed, successors


users, items = st.sampled_from(["u", "v", "w", ""]), st.sampled_from("ABCDE")
past = st.sampled_from([-40 * DAY, -DAY, -HOUR - 1, -HOUR, -60, 0])
ahead = st.sampled_from([55 * 60, 20 * HOUR])


def files_of(rows, data):
    """Any parts of the log, in any order, which may overlap."""
    part = st.lists(st.sampled_from(range(len(rows))), unique=True, min_size=1)
    return [[rows[n] for n in each] for each in data.draw(st.lists(part, min_size=1, max_size=4))]


@SETTINGS
@given(st.lists(st.tuples(users, items, past), min_size=1, max_size=25), st.data())
def test_after_any_files_the_whole_log_gives_a_count_made_row_by_row(rows, data):
    first, *later = files_of(rows, data)
    counts = refreshed(trained(first), *later, rows)[0].counts
    end, decayed, successors = row_by_row(rows)
    assert counts.until == end
    np.testing.assert_allclose(counts["decayed"][CLICKS], decayed, rtol=1e-5, atol=1e-30)
    np.testing.assert_allclose(counts["successors"].toarray(), successors)
    np.testing.assert_allclose(counts["covisits"].toarray(), successors + successors.T)


@SETTINGS
@given(
    st.lists(
        st.tuples(users, items, past | ahead, st.integers(0, 1), st.sampled_from(["", "i", "j"])),
        max_size=25,
    ),
    st.data(),
)
def test_impressions_cut_anywhere_and_rows_dated_ahead_end_as_in_a_training(rows, data):
    start = [("s", "A", -DAY, 1, ""), ("s", "B", -DAY, 0, "")]
    rows = [*start, *rows]
    files = [[*part, start[0]] for part in files_of(rows, data)]
    assert_same_counts(refreshed(trained(start), *files, rows)[0], trained(rows))


@SETTINGS
@given(st.lists(st.tuples(items, past), min_size=1, max_size=25), st.data())
def test_parts_alone_count_each_click_once_in_any_order_and_overlap(clicked, data):
    """The rows of one item and time stay together, since nothing else tells them apart."""
    start = [("s", "A", -50 * DAY)]
    rows = [(f"u{number}", *click) for number, click in enumerate(clicked)]
    cells = sorted(set(clicked))
    parts = data.draw(st.permutations([*files_of(cells, data), *([cell] for cell in cells)]))
    files = [[row for row in rows if row[1:] in part] for part in parts]
    counts = refreshed(trained(start), *files)[0].counts
    end, decayed, _ = row_by_row([*start, *rows])
    assert counts.until == end
    np.testing.assert_allclose(counts["decayed"][CLICKS], decayed, rtol=1e-4, atol=1e-30)


@SETTINGS
@given(st.lists(st.tuples(users, items, past), min_size=1, max_size=25), st.data())
def test_no_part_of_a_counted_log_changes_its_counts(rows, data):
    rows = list({row[1:]: row for row in rows}.values())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ledger, "LATEST_CLICKS", 1)
        before = trained(rows)
        after, tally = refreshed(before, *files_of(rows, data))
    np.testing.assert_array_equal(after.counts["decayed"], before.counts["decayed"])
    assert "counted" not in tally


START = [("s", "A", -DAY), ("s", "B", -HOUR)]


@pytest.mark.parametrize("alone", [True, False])
def test_a_row_dated_ahead_stops_nothing_and_ages_nothing(alone):
    stray = [("clock", "C", 55 * 60), *([] if alone else [("t", "B", -1000)])]
    burst = [(f"u{n}", "D", -n) for n in range(500)]
    catalogue, tally = refreshed(trained(START), stray, burst, stray)
    assert clicks(catalogue) == {"A": 1, "B": 2 - alone, "C": 1, "D": 500}
    assert catalogue.counts.until == NOW and tally == {"counted_before": len(stray)}


def test_a_log_in_local_time_counts_as_it_arrives():
    files = [[(f"u{n}", "C", 2 * HOUR + n)] for n in range(3)]
    catalogue, _ = refreshed(trained(START), *files)
    assert clicks(catalogue)["C"] == 3 and catalogue.counts.until == NOW


def test_a_simulation_in_the_future_keeps_its_times():
    catalogue, _ = refreshed(trained([("u", "A", 900 * DAY)]), [("v", "A", 901 * DAY)])
    assert catalogue.counts.until == NOW + 901 * DAY


def test_clicks_older_than_the_period_count_only_in_the_whole_log(caplog):
    recent = [(f"u{n}", "A", -n) for n in range(150)]
    old, late = [("o", "B", -90 * DAY)], [("p", "C", -60 * DAY), ("p", "D", -29 * DAY)]
    catalogue = trained([*old, *recent])
    assert len(catalogue.ledger.times) == 150 and len(catalogue.ledger) == 151

    catalogue, tally = refreshed(catalogue, [*late, *recent])
    assert clicks(catalogue) == {"A": 150, "B": 1, "D": 1}
    assert tally == {"counted": 1, "counted_before": 150, "too_old": 1}
    assert "give the whole log" in caplog.text
    catalogue, tally = refreshed(catalogue, [*old, *late, *recent])
    assert tally == {"counted": 1, "counted_before": 152}
    assert_same_counts(catalogue, trained([*old, *late, *recent]))


def test_the_ledger_of_a_busy_site_is_bounded(monkeypatch):
    monkeypatch.setattr(ledger, "MAX_CLICKS", 10)
    rows = [(f"u{n}", "A", n - 100) for n in range(50)]
    catalogue, _ = refreshed(trained(rows[:5]), rows[5:30], rows[25:])
    assert len(catalogue.ledger.times) == 10 and clicks(catalogue) == {"A": 50}


def test_an_export_of_the_clicks_alone_does_not_wipe_the_impressions():
    rows = [("u", "A", -HOUR, 1), ("u", "B", -HOUR, 0)]
    assert_same_counts(refreshed(trained(rows), rows[:1])[0], trained(rows))


def test_a_late_impression_counts_once():
    rows = [("u", "A", 0, 1), ("u", "B", 0, 0), ("v", "B", -HOUR, 1), ("v", "C", -HOUR, 0)]
    assert_same_counts(refreshed(trained(rows[:2]), rows[2:], rows[2:])[0], trained(rows))


def test_the_tally_gives_each_rows_fate(caplog):
    rows = [
        *((f"u{n}", "C", -n, 1) for n in range(200)),
        *(("bot", "D", -n, 1) for n in range(300)),
        ("s", "A", -DAY, 1),
        ("u0", "C", 0, 1),
        ("u1", "C", 0, 1),
        ("u0", "D", 0, 0),
        ("u0", "unheard of", 0, 1),
        ("clock", "A", 20 * HOUR, 1),
    ]
    with caplog.at_level("INFO", "rec_tag"):
        catalogue, tally = refreshed(trained(START), rows)
    assert clicks(catalogue) == {"A": 1, "B": 1, "C": 200}
    others = dict.fromkeys(["counted_before", "not_clicks", "unknown_items", "in_future"], 1)
    assert tally == {"counted": 200, "bots": 300, "repeats": 2, **others}
    assert "Counted 200 of the 506 rows" in caplog.text and "300 are by bots" in caplog.text


def test_times_that_are_dates_are_warned_of(caplog):
    midnight = -(NOW % DAY)
    refreshed(trained([*START, ("u", "C", midnight)]), [("v", "C", midnight)])
    assert "new clicks may be among them" in caplog.text


def test_what_is_kept_does_not_depend_on_the_users_ids():
    rows = [("u", "A", -9), ("v", "B", -8), ("u", "B", -8), ("u", "A", 0)]
    ledgers = [
        refreshed(trained(each[:1]), each[1:])[0].ledger
        for each in (rows, [(f"other {user}", *rest) for user, *rest in rows])
    ]
    np.testing.assert_equal(*map(vars, ledgers))


def test_a_validation_log_that_repeats_the_training_log_is_listed_once():
    train, valid = training_log(START), training_log([*START, ("t", "C", 0)])
    both = train.concat(valid.take(np.array([2])))
    assert len(count_training_log(empty(), both, NOW).ledger) == 3
