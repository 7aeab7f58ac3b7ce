"""Telling flags, numbers, categories and prose apart, and reading numbers."""

import numpy as np
import pandas as pd
import pytest

from rec_tag.data.io.column_types import Cells, is_flat, parse_numbers
from rec_tag.data.io.formats import frame_table


def table_of(cells):
    return frame_table(pd.DataFrame({"x": cells}), "a table")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Yes", "no", ""], "flag"),
        ([True, False, None], "flag"),
        (["$1,200.50", "3", "NULL"], "number"),
        ([*map(str, range(2, 30)), "call us"], "number"),
        (["01234", "02345"], "category"),
        (["None", "2"], "category"),
        ([["red", "blue"], []], "category"),
        (["a sentence that goes on for rather longer than any category would"], "prose"),
        ([" ", "n/a", None], "empty"),
    ],
)
def test_types(cells, expected):
    assert Cells.of(table_of(cells), "x").type() == expected


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,200", "1.5", "-2e3", "12 %", "€ 7", "yes", "x"], [1200, 1.5, -2000, 12, 7, 1, np.nan]),
        (["1,200", "12,5", "1.234,50", "1.234", "1\u202f000"], [1.2, 12.5, 1234.5, 1234, 1000]),
    ],
)
def test_numbers_as_people_write_them(cells, numbers):
    np.testing.assert_array_equal(parse_numbers(pd.Series(cells, dtype="str")), numbers)


def test_lists_are_flat_and_objects_are_not():
    lists = table_of([["a", "b"], None])
    assert is_flat(lists, "x") and Cells.of(lists, "x").strings().tolist() == ["a|b", ""]
    assert not is_flat(table_of([{"a": 1}]), "x")


def test_titles_read_as_text_but_repeated_phrases_do_not():
    assert Cells.of(table_of(["Red hat", "Blue cap", "Old shoe"]), "x").reads_as_text()
    assert not Cells.of(table_of(["New York", "San Jose"] * 5), "x").reads_as_text()
