"""CSV and TSV as people and spreadsheets save them."""

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from rec_tag.data.io import limits
from rec_tag.data.io.cells import fold_name
from rec_tag.data.io.lines import Lines
from rec_tag.errors import DataError

_DELIMITERS = "\t,;|"
HEADER_WITHIN_LINES = 30


@dataclass(frozen=True)
class _Header:
    line: int
    delimiter: str
    cells: list[str]

    @property
    def width(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def read_delimited(
    lines: Lines, name: str, expected: Collection[str]
) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """Return the column names, and each row with the line that it starts on."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.MAX_LINE_CHARACTERS))
    top = list(islice(lines, HEADER_WITHIN_LINES))
    header = _find_header(top, name, {fold_name(column) for column in expected})
    if len(header.cells) > limits.MAX_COLUMNS:
        raise DataError(f"{name} has more than the limit of {limits.MAX_COLUMNS:,} columns.")
    return header.cells, _rows(chain(top[header.line :], lines), name, header)


def has_header(top: list[tuple[int, str]], expected: Collection[str]) -> bool:
    """Whether these first lines of a file are those of a table, and not just prose."""
    names = {fold_name(column) for column in expected}
    return any(
        len(names & {fold_name(cell) for cell in line.split(mark)}) >= (1 if mark == "\t" else 2)
        for _, line in top
        for mark in _DELIMITERS
        if mark in line
    )


def _find_header(top: list[tuple[int, str]], name: str, expected: set[str]) -> _Header:
    def matches(header: _Header) -> int:
        return len(expected & {fold_name(cell) for cell in header.cells})

    def split(number: int, line: str) -> _Header:
        ways = (
            _Header(number, mark, next(csv.reader([line], delimiter=mark))) for mark in _DELIMITERS
        )
        return max(ways, key=lambda way: (matches(way), way.width))

    candidates = [split(number, line) for number, line in top if line.strip(_DELIMITERS + " \r\n")]
    if not candidates:
        raise DataError(f"{name} is empty.")
    best = max(candidates, key=lambda line: min(matches(line), 2))
    above = candidates[: candidates.index(best)]
    # One familiar word may be a mere value, unless what stands above it looks like a title.
    below_title = all(line.width < best.width for line in above) or above[-1].line < best.line - 1
    if matches(best) > 1 or (matches(best) and below_title):
        return best
    return next((line for line in candidates if line.width > 1), candidates[0])


def _rows(lines: Lines, name: str, header: _Header) -> Iterator[tuple[int, list[str]]]:
    width, first = len(header.cells), header.cells[0].casefold()
    folded = [fold_name(cell) for cell in header.cells]
    for number, cells in _records(lines, name, header):
        if width == 1:
            yield number, [header.delimiter.join(cells)]
            continue
        if not cells[0].strip() and not "".join(cells).strip():
            continue
        if cells[0].casefold() == first and [fold_name(cell) for cell in cells] == folded:
            continue
        if len(cells) != width:
            if "".join(cells[width:]).strip():
                raise DataError(
                    f"{name}, line {number} has {len(cells)} cells but the header has {width}. "
                    f"Put double quotes around a cell that holds {header.delimiter!r}."
                )
            cells = cells[:width] + [""] * (width - len(cells))
        yield number, cells


def _records(lines: Lines, name: str, header: _Header) -> Iterator[tuple[int, list[str]]]:
    """Split lines into cells. A quoted cell may go on over several lines."""
    mark, width = header.delimiter, len(header.cells)
    padded = width > 1 and all(cell.startswith(" ") for cell in header.cells[1:])
    cell = rf'(?: *+"(?:[^"]++|"")*+" *+|(?!")[^{mark}\r\n]*+)'
    well_quoted = re.compile(rf"{cell}(?:[{mark}]{cell})*+[\r\n]*").fullmatch

    for number, line in lines:
        if '"' not in line and not padded:
            yield number, line.rstrip("\r\n").split(mark)
            continue
        taken = [line]
        record = chain([line], _recording(lines, taken))
        cells = next(csv.reader(record, delimiter=mark, skipinitialspace=padded)) or [""]
        paired = well_quoted("".join(taken))
        if mark == "\t" and (not paired or _are_whole_rows(taken, width)):
            # Many programs write TSV with no quoting, and this file has shown that it is one.
            for row, plain in chain(enumerate(taken, number), lines):
                yield row, plain.rstrip("\r\n").split(mark)
        elif paired or (len(taken) == 1 and line.count('"') % 2 == 0):
            yield number, cells
        else:
            raise DataError(
                f"{name}, line {number} opens a quote that isn't closed at the end of its cell. "
                'Put the cell in double quotes and write each " inside it as "".'
            )


def _recording(lines: Lines, taken: list[str]) -> Iterator[str]:
    size = 0
    for _, line in lines:
        taken.append(line)
        size += len(line)
        if size > limits.MAX_LINE_CHARACTERS:
            return
        yield line


def _are_whole_rows(lines: list[str], width: int) -> bool:
    """Whether two stray quotes have only happened to pair up across rows."""
    tabs = [line.count("\t") for line in lines if line.strip()]
    return width > 1 and len(tabs) > 1 and all(count == width - 1 for count in tabs)
