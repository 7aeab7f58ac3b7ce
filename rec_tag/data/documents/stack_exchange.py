"""The questions in a Stack Exchange dump: `Posts.xml`, or the `.7z` that holds it."""

import io
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO
from xml.parsers import expat

import lazy_loader

from rec_tag.data.io.archives import require_unpackable, unreadable
from rec_tag.data.io.lines import Lines
from rec_tag.data.io.locations import Location
from rec_tag.data.io.table import Row, Table, string_parts
from rec_tag.errors import DataError

py7zr = lazy_loader.load("py7zr")  # Slow to import, and few runs need it.

POSTS = "Posts.xml"
COLUMNS = ("id", "title", "body", "tags")
_QUESTION = "1"
# Dumps have held control characters and halves of surrogate pairs, which XML 1.0 forbids.
_CONTROL = re.compile("[\x01-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(?!x[AD];)(?:x([0-9A-Fa-f]{1,8})|([0-9]{1,8}));")


def question_parts(lines: Lines, name: str) -> Iterator[Table]:
    parts = string_parts(COLUMNS, _questions(lines, name), name)
    return (replace(part, fixed_names=True) for part in parts)


def _allowed(reference: re.Match[str]) -> str:
    code = int(reference[1], 16) if reference[1] else int(reference[2])
    printable = 0x20 <= code < 0xD800 or 0xE000 <= code < 0xFFFE or 0x10000 <= code <= 0x10FFFF
    return reference[0] if printable or code in (9, 10, 13) else " "


def _questions(lines: Lines, name: str) -> Iterator[Row]:
    """Yield each question's line and its cells for `COLUMNS`."""
    parser = expat.ParserCreate()
    ready: list[Row] = []

    def start(element: str, post: dict[str, str]) -> None:
        if element not in ("posts", "row"):
            raise DataError(f"{name} holds <{element}>, so it is not a Stack Exchange {POSTS}.")
        if post.get("PostTypeId") == _QUESTION:
            cells = [post.get(column.title(), "") for column in COLUMNS]
            # Dumps from before 2024 write <a><b>, later ones |a|b|.
            cells[-1] = cells[-1].replace("<", "|").replace(">", "|")
            ready.append((parser.CurrentLineNumber, cells))

    def refuse_doctype(*_: object) -> None:
        raise DataError(
            f"{name} has a DOCTYPE, which can define entities. A real {POSTS} has none: remove it."
        )

    parser.StartElementHandler = start
    parser.StartDoctypeDeclHandler = refuse_doctype
    try:
        for _, line in lines:
            parser.Parse(_CONTROL.sub(" ", _REFERENCE.sub(_allowed, line)))
            yield from ready
            ready.clear()
        parser.Parse("", True)
    except expat.ExpatError as error:
        raise DataError(
            f"{name}, line {error.lineno} is not valid XML: {expat.ErrorString(error.code)}. "
            "If the file was cut short, get it again."
        ) from None
    yield from ready


@contextmanager
def posts_in_archive(path: Location) -> Iterator[io.BufferedReader]:
    """Yield the bytes of `Posts.xml` as they are unpacked, with nothing written to disk."""
    # py7zr only pushes bytes, so it runs in a thread and a pipe lets the reader pull them.
    read_end, write_end = os.pipe()
    with ThreadPoolExecutor(1) as pool:
        unpacking = pool.submit(_unpack_posts, path, write_end)
        try:
            with os.fdopen(read_end, "rb") as stream:
                yield stream
        except DataError:
            unpacking.result()  # A broken archive is the cause of whatever else went wrong.
            raise
        unpacking.result()


def _unpack_posts(path: Location, write_end: int) -> None:
    try:
        with (
            os.fdopen(write_end, "wb") as pipe,
            path.open("rb") as file,
            py7zr.SevenZipFile(file) as archive,
        ):
            posts = [each for each in archive.list() if Path(each.filename).name == POSTS]
            if len(posts) != 1:
                raise DataError(
                    f"{path} should hold one {POSTS}, as a Stack Exchange dump does. "
                    "Unpack it and give the file to read."
                )
            require_unpackable(path, posts[0].uncompressed, ".xml")
            archive.extract(targets=[posts[0].filename], factory=_Into(pipe))
    except BrokenPipeError:
        pass  # The reader stopped early, and knows why.
    except DataError:
        raise
    except Exception as error:  # py7zr lets all kinds through for a damaged archive.
        raise unreadable(path, error) from error


class _Into:
    """What py7zr needs of a factory of files, and of the one file that it makes."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self.write = pipe.write

    def create(self, filename: str) -> _Into:
        return self

    def seek(self, offset: int, whence: int = 0) -> int:
        return 0

    def close(self) -> None:
        pass
