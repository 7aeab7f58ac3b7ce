"""Arrow's quick way of reading a batch of lines, against the careful one."""

from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from rec_tag.data.io.delimited import _Parser
from rec_tag.errors import DataError

PIECES = ["a", ",", '"', '""', "\n", "\r\n", '\\"', " ", 'x,"y\nz"\n', "p,q\n"]


def parsed(text, batch):
    lines = list(enumerate(text.splitlines(keepends=True), 2))
    try:
        table = _Parser("file", ["a", "b"], ",", False).parse(lines[:batch], iter(lines[batch:]))
    except DataError as error:
        return str(error)
    return table.frame.to_numpy().tolist(), table.places.tolist()


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), st.integers(1, 8))
def test_rows_line_numbers_and_errors_are_the_same(text, batch):
    text = "first,row\n" + text
    with patch.object(_Parser, "_regular", return_value=None):
        expected = parsed(text, batch)
    assert parsed(text, batch) == expected
