"""A sheet of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import IO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from rec_tag.data.io import limits
from rec_tag.data.io.archives import require_unpackable, unreadable
from rec_tag.data.io.cells import cell_text, fold_name
from rec_tag.data.io.header import (
    ExpectedNames,
    column_names,
    find_header,
    without_repeated_header,
)
from rec_tag.data.io.locations import Location
from rec_tag.data.io.table import Table, string_parts
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError

_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_BYTES_PER_CELL = 4  # Of the XML that a filled cell would at least take.


def workbook_parts(
    stream: IO[bytes], path: Location, expected: ExpectedNames, options: ReadOptions
) -> Iterator[Table]:
    content = io.BytesIO(stream.read())
    try:
        if zipfile.is_zipfile(content):
            require_unpackable(path, _unpacked_size(content), remedy="save the sheet as CSV")
        content.seek(0)
        sheet = _sheet(CalamineWorkbook.from_filelike(content), path, options.sheet, expected)
    except DataError:
        raise
    except (CalamineError, RuntimeError, ValueError) as error:
        raise unreadable(path, error) from error
    name = f"{path}, sheet {sheet.name}"
    first_row = sheet.start[0] + 1 if sheet.start else 1
    rows = enumerate(([*map(cell_text, row)] for row in sheet.to_python()), first_row)
    top = list(islice(rows, limits.HEADER_WITHIN_LINES))
    if options.header:
        cells, start = list(options.header), 0
        if len(cells) != sheet.width:
            raise DataError(f"{name} has {sheet.width} columns, but {len(cells)} were named.")
    else:
        header = find_header(top, expected, name)
        cells, start = top[header][1], header + 1
    for part in string_parts(column_names(cells, name), chain(top[start:], rows), name):
        yield without_repeated_header(replace(part, unit="row"))


def _sheet(
    workbook: CalamineWorkbook, path: Location, wanted: str | None, expected: ExpectedNames
) -> CalamineSheet:
    """The sheet that was asked for, or the only one in view, or the only one with a header."""

    def has_header(sheet: CalamineSheet) -> bool:
        top = sheet.to_python(nrows=limits.HEADER_WITHIN_LINES)
        return any(expected.count([*map(cell_text, row)]) > 1 for row in top)

    listed = workbook.sheets_metadata
    if wanted:
        names = [each.name for each in listed if fold_name(each.name) == fold_name(wanted)]
    else:
        names = [each.name for each in listed if each.visible == SheetVisibleEnum.Visible]
    sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    sheets = [sheet for sheet in sheets if wanted or sheet.height]
    found = sheets if len(sheets) == 1 else [*filter(has_header, sheets)]
    if len(found) == 1:
        return found[0]
    fault = "several sheets" if sheets else f"no sheet {wanted!r}" if wanted else "no data in view"
    raise DataError(
        f"{path} has {fault}. Choose one with --sheet: {', '.join(workbook.sheet_names)}."
    )


def _unpacked_size(content: IO[bytes]) -> int:
    """A sheet is held as a full grid, so one cell in a far corner takes as much as a bomb."""
    size = 0
    with zipfile.ZipFile(content) as archive:
        for member in archive.infolist():
            size += member.file_size
            with archive.open(member) as xml:
                if corner := _LAST_CELL.search(xml.read(4096)):
                    letters = enumerate(reversed(corner[1]))
                    columns = sum((letter - ord("@")) * 26**place for place, letter in letters)
                    size += _BYTES_PER_CELL * columns * int(corner[2])
    return size
