"""A sheet of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO, Any
from xml.etree.ElementTree import ParseError

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from rec_tag.data.io import limits
from rec_tag.data.io.archives import require_unpackable, unreadable
from rec_tag.data.io.cells import cell_text, fold_name
from rec_tag.data.io.formulas import column_letters, column_number, uncomputed_cells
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

type Place = tuple[int, int]  # A row and a column of a sheet, from 0.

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
        uncomputed = list(uncomputed_cells(content, sheet.name))
    except DataError:
        raise
    except (CalamineError, RuntimeError, ValueError, KeyError, ParseError) as error:
        raise unreadable(path, error) from error
    name = f"{path}, sheet {sheet.name}"
    first_row, first_column = sheet.start or (0, 0)
    grid = sheet.to_python(preserve_errors=True)
    top = [*enumerate(map(_texts, grid[: limits.HEADER_WITHIN_LINES]), first_row + 1)]
    if options.header:
        cells, start = list(options.header), 0
        if len(cells) != sheet.width:
            raise DataError(f"{name} has {sheet.width} columns, but {len(cells)} were named.")
    else:
        header = find_header(top, expected, name)
        cells, start = top[header][1], header + 1
    columns, grid, corner = (
        column_names(cells, name),
        grid[start:],
        (first_row + start, first_column),
    )
    _fill_merged(grid, corner, sheet)
    faults = _faults(grid, corner, uncomputed, columns, name)
    for part in string_parts(columns, enumerate(map(_texts, grid), corner[0] + 1), name):
        yield without_repeated_header(replace(part, unit="row", faults=faults))


def _texts(row: list[Any]) -> list[str]:
    return ["" if isinstance(cell, CellError) else cell_text(cell) for cell in row]


def _fill_merged(grid: list[list[Any]], corner: Place, sheet: CalamineSheet) -> None:
    """Copy a merged cell's value down its rows. `corner` is the place of the grid's first cell."""
    try:
        ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return
    filled_to: dict[int, int] = {}  # By column, so that ranges that overlap cost no more.
    for (top, left), (bottom, _) in sorted(ranges):
        row, column = top - corner[0], left - corner[1]
        if filled_to.get(column, 0) <= row < len(grid) and 0 <= column < sheet.width:
            filled_to[column] = bottom - corner[0] + 1
            for below in grid[row + 1 : filled_to[column]]:
                below[column] = grid[row][column]


def _faults(
    grid: list[list[Any]], corner: Place, uncomputed: Iterable[Place], columns: list[str], name: str
) -> dict[str, str]:
    """For `Table.faults`: each column's first error, or else its first formula with no result."""
    found: dict[int, tuple[int, str]] = {}
    for row, cells in enumerate(grid, corner[0]):
        for column, cell in enumerate(cells, corner[1]):
            if isinstance(cell, CellError):
                found.setdefault(
                    column, (row, f"holds the error {cell.value}. Mend it, or empty it")
                )
    for row, column in uncomputed:
        if row >= corner[0]:
            remedy = "Open the workbook in a spreadsheet, and save it"
            found.setdefault(column, (row, f"holds a formula that was never computed. {remedy}"))
    return {
        title: f"{name}, cell {column_letters(column + 1)}{found[column][0] + 1} in column {title} "
        f"{found[column][1]}."
        for column, title in enumerate(columns, corner[1])
        if column in found
    }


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
    sheets = [workbook.get_sheet_by_name(name, load_merged_cells=True) for name in names]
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
                    size += _BYTES_PER_CELL * column_number(corner[1]) * int(corner[2])
    return size
