"""Reading and writing small tables in tests."""

import io

import openpyxl

from rec_tag.data.io import formats, locations
from rec_tag.data.io.header import ExpectedNames
from rec_tag.data.io.table import concat_tables
from rec_tag.data.read_options import ReadOptions


def read_table(source, expected=(), name="the DataFrame", **options):
    """The whole table, with the empty rows that keep their places."""
    if not locations.is_path(source):
        return formats.frame_table(source, name)
    names = ExpectedNames(expected, alone=["title", "text"])
    path = locations.locate(source)
    return concat_tables(formats.file_parts(path, names, ReadOptions(**options)))


def workbook(**sheets):
    """The bytes of an .xlsx file with these rows in each sheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()
