"""The rows of MIND's files. They have no quoting: a title may open a quote and never close it."""

import re
from collections.abc import Iterator
from itertools import chain, dropwhile, islice

from rec_tag.data.io.archives import opened
from rec_tag.data.io.limits import HEADER_WITHIN_LINES
from rec_tag.data.io.lines import Trim, numbered_lines
from rec_tag.data.io.locations import Location
from rec_tag.data.io.table import Row

_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def tab_rows(path: Location, encoding: str, trim: Trim | None = None) -> Iterator[Row]:
    """Each row's line number and cells, without any title above the first."""
    with opened(path) as (stream, _):
        lines = numbered_lines(stream, str(path), encoding, trim)
        rows = ((number, _cells(line)) for number, line in lines if line.strip())
        first = list(islice(rows, HEADER_WITHIN_LINES))
        yield from chain(list(dropwhile(_is_title, first)) or first, rows)


def _cells(line: str) -> list[str]:
    """A program that saved the file again may have quoted all cells, or those with a quote."""
    cells = line.rstrip("\r\n").split("\t")
    all_quoted = line.startswith('"')
    for place, cell in enumerate(cells if all_quoted or '""' in line else ()):
        if (quoted := _QUOTED.fullmatch(cell)) and (all_quoted or '""' in quoted[1]):
            cells[place] = quoted[1].replace('""', '"')
    return cells


def _is_title(row: Row) -> bool:
    first, *others = row[1]
    return not others or (" " in first.strip() and not "".join(others).strip())
