import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rec_tag.data.clicks.reader import read_clicks
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError
from tests.click_files import NEWS, plain, write_mind

BEHAVIORS = [
    "007\tU1\t11/9/2019 1:00:00 PM\tN1 N2 N3\tN4-1 N5-0",
    "2\tU2\t11/10/2019 12:30:00 AM\t\tN6-0 N7-1 N8-0",
]
EXPECTED = [(["N1", "N2", "N3"], {"N4": 1, "N5": 0}), ([], {"N6": 0, "N7": 1, "N8": 0})]


def read(folder, *files):
    return read_clicks(write_mind(folder, *files), ReadOptions(), {})


def test_reads_histories_candidates_and_times(tmp_path):
    log = read(tmp_path, BEHAVIORS)
    assert plain(log) == EXPECTED
    assert log.ids.tolist() == ["007", "2"]
    expected = pd.to_datetime(["2019-11-09 13:00", "2019-11-10 00:30"])
    assert (pd.to_datetime(log.times, unit="s") == expected).all()
    first = log.items.iloc[0]
    assert (first.title, first.subcategory, first.abstract) == ("Title 1", "golf", "Abstract 1")


def test_the_latest_clicks_are_kept(tmp_path):
    log = read(tmp_path, BEHAVIORS)
    assert log.history.latest(2).tolist() == [[1, 2], [-1, -1]]
    assert log.history.latest(4)[0].tolist() == [-1, 0, 1, 2]


def test_a_quote_that_never_closes_is_part_of_its_title(tmp_path):
    log = read(tmp_path, BEHAVIORS, ['N0\tnews\t\t"Open quote', *NEWS])
    assert log.items["title"].tolist() == ['"Open quote', *(f"Title {n}" for n in range(1, 10))]


def test_headers_short_rows_repeats_and_blank_lines_change_nothing(tmp_path):
    news = ["\t".join(line.split("\t")[:4]) + "\r" for line in NEWS]
    news = ["\ufeffNews ID\tCategory\tSubCategory\tTitle", *news, "", news[0]]
    log = read(tmp_path, ["ID\tUser\tTime\tHistory\tImpressions", "\t\t", *BEHAVIORS], news)
    assert plain(log) == EXPECTED
    assert len(log.items) == 9


def test_unknown_history_ids_are_skipped_and_counted(tmp_path, caplog):
    caplog.set_level("INFO", "rec_tag")
    log = read(tmp_path, ["1\tU1\t11/9/2019 1:00:00 PM\tN1 GONE N2 LOST\tN4-1 N5-0"])
    assert plain(log)[0][0] == ["N1", "N2"]
    assert "Skipped 2 history ids" in caplog.text


def test_impressions_may_have_no_labels(tmp_path):
    log = read(tmp_path, [BEHAVIORS[0], "3\tU1\t11/9/2019 2:00:00 PM\tN1\tN4 N5"])
    assert plain(log)[1] == (["N1"], {"N4": -1, "N5": -1})
    assert log.labelled().tolist() == [True, False]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("3\tU\t11/9/2019 2:00:00 PM\tN1\tN4-1 N99-0", "line 3: the candidate N99 is not in"),
        ("3\tU\t11/9/2019 2:00:00 PM\tN1\tN4-1 N5-2", "line 3: the candidate N5-2 should end"),
        ("3\tU\t11/9/2019 2:00:00 PM\tN1\tN4-1 N5", "line 3: only some candidates"),
        ("3\tU\t11/9/2019 2:00:00 PM\tN1\t", "line 3 has 0 candidates"),
        ("3\tU\tyesterday\tN1\tN4-1", "line 3: 'yesterday'"),
        ("3\tU\t\tN1\tN4-1", "line 3 has no time"),
        ("3,U,11/9/2019,N1,N4-1", "line 3 has 1 columns, not 5"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    with pytest.raises(DataError, match=f"behaviors.tsv, {message}"):
        read(tmp_path, [*BEHAVIORS, line])


def test_the_parent_of_the_data_gets_a_hint(tmp_path):
    write_mind(tmp_path / "train", BEHAVIORS)
    with pytest.raises(DataError, match=r"Did you mean .*train"):
        read_clicks(tmp_path, ReadOptions(), {})


def test_logs_with_different_news_files_join(tmp_path):
    other = read(
        tmp_path / "b", ["9\tU\t11/12/2019 2:00:00 PM\tX N9\tN1-0 X-1"], ["X\t\t\tx", *NEWS]
    )
    both = read(tmp_path / "a", BEHAVIORS).concat(other)
    assert plain(both) == [*EXPECTED, (["X", "N9"], {"N1": 0, "X": 1})]


PIECES = st.sampled_from([b"\t", b"\n", b" ", b"N1", b"N2-1", b"-0", b"1573304400", b"\xff", b'"'])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(PIECES | st.binary(max_size=3), max_size=30).map(b"".join), st.booleans())
def test_any_bytes_give_rows_or_our_error(tmp_path_factory, content, in_news):
    folder = write_mind(tmp_path_factory.mktemp("mind"), BEHAVIORS)
    with (folder / ("news.tsv" if in_news else "behaviors.tsv")).open("ab") as file:
        file.write(content)
    try:
        log = read_clicks(folder, ReadOptions(), {})
    except DataError as error:
        assert str(folder) in str(error)
    else:
        assert len(log) >= 2 and np.isfinite(log.times).all()


@pytest.mark.parametrize("quoting", [csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
def test_files_saved_again_with_quotes_and_a_title_read_as_the_clean_ones(tmp_path, quoting):
    news = ['N1\ta\tb\t"Stop", he said', 'N2\ta\tb\t"All in quotes"']
    clean = write_mind(tmp_path / "clean", ["1\tU\t1\tN1\tN1-0 N2-1"], news)
    for path in list(clean.iterdir()):
        rows = [line.split("\t") for line in path.read_text().splitlines()]
        with (tmp_path / path.name).open("w", newline="") as file:
            csv.writer(file, delimiter="\t", quoting=quoting).writerows(
                [["Export"], ["Made in May", "", "", ""], *rows]
            )
    expected, found = (read_clicks(folder, ReadOptions(), {}) for folder in (clean, tmp_path))
    assert found.items["title"].tolist() == ['"Stop", he said', '"All in quotes"']
    assert found.fingerprint() == expected.fingerprint()


def test_news_columns_in_another_order_are_named(tmp_path):
    news = ["id\ttitle\tcategory\tsubcategory", "N1\tA title\tsport\tgolf"]
    with pytest.raises(DataError, match="line 1 names the columns in another order"):
        read_clicks(write_mind(tmp_path, ["1\tU\t1\t\tN1-0"], news), ReadOptions(), {})
