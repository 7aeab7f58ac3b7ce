"""The formulas of an Excel sheet that have no stored result, which calamine reads as empty."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

_SHEETS, _FILES = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
# A formula whose result is an empty text has the type "str".
_UNCOMPUTED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^<>]*t="str")[^<>]*>'
    rb"<f\b[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>"
)


def uncomputed_cells(content: IO[bytes], sheet: str) -> Iterator[tuple[int, int]]:
    """Their rows and columns, from 0. Libraries write such cells; spreadsheets never do."""
    if not zipfile.is_zipfile(content):
        return
    with zipfile.ZipFile(content) as archive:
        if not {_SHEETS, _FILES} <= set(archive.namelist()):
            return
        sheets, files = (ElementTree.fromstring(archive.read(name)) for name in (_SHEETS, _FILES))
        [entry] = [each for each in sheets.iterfind(".//{*}sheet") if each.get("name") == sheet]
        [id] = [value for key, value in entry.items() if key.endswith("}id")]
        [target] = [each.attrib["Target"] for each in files if each.get("Id") == id]
        xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    for cell in _UNCOMPUTED.finditer(xml):
        yield int(cell[2]) - 1, column_number(cell[1]) - 1


def column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))


def column_letters(number: int) -> str:
    rest, last = divmod(number - 1, 26)
    return (column_letters(rest) if rest else "") + chr(ord("A") + last)
