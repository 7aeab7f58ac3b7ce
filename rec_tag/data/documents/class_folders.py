"""A folder with one subfolder for each class, and one file for each text."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from rec_tag.data.io import limits
from rec_tag.data.io.archives import opened, unreadable
from rec_tag.data.io.lines import numbered_lines
from rec_tag.data.io.tables import Table, string_parts
from rec_tag.errors import DataError

_LEFT_BY_SYSTEMS = ("Thumbs.db", "desktop.ini", "__MACOSX")
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet")


def folder_parts(folder: Path, encoding: str) -> Iterator[Table]:
    """A text's id is its path within the folder. Loose .txt files are read if no class is there."""
    entries = _entries(folder)
    files = [file for entry in entries if entry.is_dir() for file in _entries(entry)]
    columns = ["id", "text", "label"] if files else ["id", "text"]
    files = files or [entry for entry in entries if entry.suffix.lower() == ".txt"]
    stray = next((file for file in files if file.is_dir() or file.suffix in _TABLE_SUFFIXES), None)
    if stray or not files:
        found = f"holds {stray.relative_to(folder)}" if stray else "has no such files"
        raise DataError(
            f"{folder} should have a subfolder of text files for each class, but it {found}. "
            "Give the file that you mean, or the folder just above the classes."
        )

    def cells(file: Path) -> list[str]:
        # A file's name, unlike its text, may hold bytes of any encoding.
        path = file.relative_to(folder).as_posix().encode(errors="backslashreplace").decode()
        return [path, _text(file, encoding), path.partition("/")[0]][: len(columns)]

    for part in string_parts(columns, enumerate(map(cells, files)), str(folder)):
        yield replace(part, places=np.asarray(part.frame["id"]), unit="file", whole_texts=True)


def _entries(folder: Path) -> list[Path]:
    try:
        found = sorted(folder.iterdir())
    except OSError as error:
        raise unreadable(folder, error) from error
    return [path for path in found if path.name[0] != "." and path.name not in _LEFT_BY_SYSTEMS]


def _text(file: Path, encoding: str) -> str:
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
