"""A folder with one subfolder for each class, and one file for each text."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rec_tag.data.io import limits
from rec_tag.data.io.archives import opened
from rec_tag.data.io.lines import numbered_lines
from rec_tag.data.io.locations import TABLE_SUFFIXES, Location, data_suffix, entries
from rec_tag.data.io.table import Table, string_parts
from rec_tag.errors import DataError


def folder_parts(folder: Location, encoding: str) -> Iterator[Table]:
    """A text's id is its path within the folder. Loose .txt files are read if no class is there."""

    def inside(file: Location) -> str:
        # A file's name, unlike its text, may hold bytes of any encoding.
        return "/".join(file.parts[len(folder.parts) :]).encode(errors="backslashreplace").decode()

    found = entries(folder)
    files = [file for entry in found if entry.is_dir() for file in entries(entry)]
    columns = ["id", "text", "label"] if files else ["id", "text"]
    files = files or [entry for entry in found if entry.suffix.lower() == ".txt"]
    stray = next(
        (file for file in files if file.is_dir() or data_suffix(file.name) in TABLE_SUFFIXES), None
    )
    if stray or not files:
        names = ", ".join(map(inside, [stray] if stray else found[:5])) or "nothing"
        raise DataError(
            f"{folder} should have a subfolder of text files for each class, or the numbered "
            f"parts of one table, but it holds {names}. Give the file that you mean, a pattern in "
            "quotes, such as 'train*.csv', or the folder just above the classes."
        )

    def cells(file: Location) -> list[str]:
        path = inside(file)
        return [path, _text(file, encoding), path.partition("/")[0]][: len(columns)]

    for part in string_parts(columns, enumerate(map(cells, files)), str(folder)):
        yield replace(part, places=np.asarray(part.frame["id"]), unit="file", whole_texts=True)


def _text(file: Location, encoding: str) -> str:
    lines, size = [], 0
    with opened(file) as (stream, _):
        for _number, line in numbered_lines(stream, str(file), encoding):
            lines.append(line)
            size += len(line)
            if size > limits.MAX_LINE_CHARACTERS:
                raise DataError(
                    f"{file} is longer than the limit of {limits.MAX_LINE_CHARACTERS:,} "
                    "characters for one text."
                )
    return "".join(lines).rstrip("\r\n")
