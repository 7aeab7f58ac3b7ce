"""CSV and TSV as people, spreadsheets and Spark save them.

Arrow parses a batch of lines in which every line is one regular row. It gives no line numbers and
lets an unclosed quote swallow rows, so the standard library's strict parser takes the others.
"""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.csv

from rec_tag.data.io import limits
from rec_tag.data.io.header import (
    ExpectedNames,
    column_names,
    filled,
    find_header,
    without_repeated_header,
)
from rec_tag.data.io.lines import Line, Lines
from rec_tag.data.io.table import Row, Table, batches, string_table
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError

DELIMITERS = ("\t", ",", ";", "|", "::")
TYPED_NAMES = {"space": " ", "tab": "\t", "\\t": "\t", "\\n": "\n"}

_ESCAPED_QUOTE = re.compile(r'(?:^|\t)"[^"]*+""')
_LONE_BACKSLASH = re.compile(r'\\(["\\])?')


def delimited_parts(
    lines: Lines, name: str, expected: ExpectedNames, options: ReadOptions
) -> Iterator[Table]:
    """Yield the table in parts; at least one, even if it has no rows."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.MAX_LINE_CHARACTERS))
    top = list(islice(lines, limits.HEADER_WITHIN_LINES))
    given = options.delimiter and TYPED_NAMES.get(options.delimiter, options.delimiter)
    if options.header:
        cells, start = list(options.header), 0
        delimiter = _delimiter_for(len(cells), top, [given] if given else DELIMITERS, name)
    else:
        records = list(_first_records(top, given, expected))
        header = find_header([(end, cells) for end, cells, _ in records], expected, name)
        start, cells, delimiter = records[header]
    padded = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])
    parser = _Parser(name, column_names(cells, name), delimiter, padded)
    parser.has_quoted = start > 0 and top[start - 1][1].startswith('"')
    lines = chain(top[start:], lines)
    for batch in batches(lines):
        yield without_repeated_header(parser.parse(batch, lines))


def split_row(lines: Sequence[Line], delimiter: str) -> tuple[int, list[str]]:
    """How many of these lines the first row takes, and its cells. Nothing is refused."""
    if len(delimiter) > 1:
        return 1, lines[0][1].rstrip("\r\n").split(delimiter)
    reader = csv.reader((line for _, line in lines), delimiter=delimiter)
    cells = next(reader)
    return reader.line_num, cells


def _first_records(
    top: list[Line], given: str | None, expected: ExpectedNames
) -> Iterator[tuple[int, list[str], str]]:
    """Each row's last line, and its cells under the delimiter that makes most sense of it."""

    def merit(way: tuple[int, list[str], str]) -> tuple[int, ...]:
        # Known names come first, since the `given` delimiter may be for another file of the run.
        _, cells, delimiter = way
        return expected.count(cells), delimiter == given, len(cells) > 1, filled(cells)

    end, delimiters = 0, [*filter(None, [given]), *DELIMITERS]
    while end < len(top):
        ways = [(*split_row(top[end:], delimiter), delimiter) for delimiter in delimiters]
        taken, cells, delimiter = max(ways, key=merit)
        end += taken
        yield end, cells, delimiter


def _delimiter_for(width: int, top: list[Line], delimiters: Sequence[str], name: str) -> str:
    rows = [line for line in top if line[1].strip()]
    if width == 1 or not rows:
        return delimiters[0]

    def widths(delimiter: str) -> list[int]:
        return [len(split_row(rows[start:], delimiter)[1]) for start in range(len(rows))]

    best = max(delimiters, key=lambda delimiter: widths(delimiter).count(width))
    if width not in widths(best):
        raise DataError(
            f"{name}, line {rows[0][0]} has {max(widths(each)[0] for each in delimiters)} cells, "
            f"but {width} columns were named for it. Name every column, or say what separates "
            "them with --delimiter."
        )
    return best


@dataclass
class _Parser:
    name: str
    columns: list[str]
    delimiter: str
    padded: bool  # A space follows each delimiter.
    # How a quote inside a cell is written. It changes once a row has shown that it must.
    quoting: Literal["doubled", "backslash", "none"] = "doubled"
    has_quoted: bool = False  # It has shown that its writer quotes cells.

    def parse(self, batch: list[Line], rest: Lines) -> Table:
        """The rows that start in `batch`. The last may go on in the `rest` of the file."""
        if (table := self._regular(batch)) is not None:
            return table
        self.has_quoted |= any(_ESCAPED_QUOTE.search(text) for _, text in batch if '""' in text)
        rows = [self._fitted(*row) for row in self._rows(deque(batch), rest)]
        return string_table(self.columns, rows, self.name)

    def _regular(self, batch: list[Line]) -> Table | None:
        """By Arrow, which reads a click log four times as fast. None if a line is irregular."""
        text = "".join([line for _, line in batch]).rstrip("\r\n") + "\n"
        unusual_quotes = '"' in text and (self.delimiter == "\t" or '\\"' in text)
        simple = len(self.delimiter.encode()) == 1 and len(self.columns) > 1 and not self.padded
        if unusual_quotes or not simple or self.quoting == "backslash":
            return None
        names, data = [str(number) for number in range(len(self.columns))], text.encode()
        try:
            table = pa.csv.read_csv(
                pa.py_buffer(data),
                pa.csv.ReadOptions(column_names=names, block_size=len(data), use_threads=False),
                pa.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
                pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
        except pa.ArrowInvalid, OverflowError:
            return None
        if len(table) != len(batch) or not batch or table[-1][-1].as_py().endswith("\n"):
            return None
        frame = table.to_pandas().set_axis(self.columns, axis=1)
        return Table(frame, self.name, batch[0][0] + np.arange(len(batch)))

    def _rows(self, pending: deque[Line], rest: Lines) -> Iterator[Row]:
        while pending:
            number, line = pending[0]
            quoted = self.quoting != "none" and len(self.delimiter) == 1 and '"' in line
            if quoted or self.padded:
                cells = self._quoted_row(pending, rest)
            else:
                cells = pending.popleft()[1].rstrip("\r\n").split(self.delimiter)
            if cells is None:
                continue
            is_blank_line = len(cells) < len(self.columns) and not line.strip()
            if not is_blank_line:
                yield number, cells

    def _quoted_row(self, pending: deque[Line], rest: Lines) -> list[str] | None:
        """The next row. None if it showed another way of quoting, and is to be read again."""
        taken: list[Line] = []
        backslash, width = self.quoting == "backslash", len(self.columns)
        reader = csv.reader(
            self._taking(pending, rest, taken),
            delimiter=self.delimiter[0],
            skipinitialspace=self.padded,
            escapechar="\\" if backslash else None,
            quoting=csv.QUOTE_NONE if self.quoting == "none" else csv.QUOTE_MINIMAL,
            strict=True,
        )
        try:
            cells = next(reader)
        except csv.Error:
            cells = None
        if cells is not None and len(cells) <= width and len(taken) == 1:
            return cells

        (number, first), lines = taken[0], [line for _, line in taken]
        broken = cells is None or (width > 1 and filled(cells[width:]))
        if self.quoting == "doubled" and broken and '\\"' in "".join(lines):
            self.quoting = "backslash"
        elif self.delimiter == "\t" and (cells is None or self._are_whole_rows(lines)):
            self.quoting = "none"  # Many programs write TSV so.
        elif cells is not None:
            self.has_quoted |= len(taken) > 1
            return cells
        elif len(taken) == 1 and first.count('"') % 2 == 0:  # Text follows a closing quote.
            return next(csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.padded))
        else:
            raise DataError(
                f"{self.name}, line {number} opens a quote that isn't closed at the end of its "
                'cell. Put the cell in double quotes and write each " inside it as "".'
            )
        pending.extendleft(reversed(taken))
        return None

    def _taking(self, pending: deque[Line], rest: Lines, taken: list[Line]) -> Iterator[str]:
        size = 0
        while size <= limits.MAX_LINE_CHARACTERS:
            if not (line := pending.popleft() if pending else next(rest, None)):
                return
            taken.append(line)
            size += len(text := line[1])
            if self.quoting == "backslash":
                text = _LONE_BACKSLASH.sub(lambda found: found[0] if found[1] else "\\\\", text)
            yield text

    def _fitted(self, number: int, cells: list[str]) -> Row:
        width = len(self.columns)
        if width == 1:
            return number, [self.delimiter.join(cells)]
        if len(cells) == width:
            return number, cells
        if filled(cells[width:]):
            raise DataError(
                f"{self.name}, line {number} has {len(cells)} cells but the header has {width}. "
                f"Put double quotes around a cell that holds {self.delimiter!r}."
            )
        return number, cells[:width] + [""] * (width - len(cells))

    def _are_whole_rows(self, lines: list[str]) -> bool:
        """Whether two stray quotes have only happened to pair up across rows."""
        tabs = [line.count("\t") for line in lines if line.strip()]
        whole = len(tabs) > 1 and set(tabs) == {len(self.columns) - 1} and tabs[0] > 0
        return whole and not self.has_quoted
