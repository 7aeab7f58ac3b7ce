"""Bytes as numbered lines of text."""

import codecs
import io
import sys
from collections.abc import Callable, Iterator
from itertools import chain

from rec_tag.data.io import limits
from rec_tag.errors import DataError, OptionError

type Line = tuple[int, str]
type Lines = Iterator[Line]
# Takes a file's last lines if they lack a final line break, its name and their first number.
type Trim = Callable[[str, str, int], str]

STDIN = "standard input"
_BLOCK = 2**16
_BOM = "\ufeff"

# The decoder works ahead of the reader. Marking bad bytes lets the error name their line.
codecs.register_error("rec_tag.nul", lambda error: ("\0", error.end))


def numbered_lines(
    stream: io.BufferedReader, name: str, encoding: str, trim: Trim | None = None
) -> Lines:
    """Each line with its ending. Only CR and LF end a line; U+2028 and the like don't."""
    return enumerate(chain.from_iterable(_blocks(stream, name, encoding, trim)), start=1)


def arriving_lines(encoding: str) -> Iterator[list[Line]]:
    """Yield the whole lines that standard input has ready, waiting only if there are none."""
    decode = _decoder(encoding).decode
    number, rest = 1, ""
    while True:
        arrived = sys.stdin.buffer.read1(_BLOCK)  # type: ignore[union-attr]
        text = rest + decode(arrived, not arrived)
        lines = _split(text, number, STDIN, encoding)
        rest = lines.pop() if arrived and lines and not text.endswith("\n") else ""
        if lines:
            yield list(enumerate(lines, number))
        number += len(lines)
        if not arrived:
            return


def _blocks(
    stream: io.BufferedReader, name: str, encoding: str, trim: Trim | None
) -> Iterator[list[str]]:
    _decoder(encoding)
    if encoding == "utf-8" and stream.peek().startswith((codecs.BOM_LE, codecs.BOM_BE)):
        encoding = "utf-16"
    number = 1
    try:
        with io.TextIOWrapper(stream, encoding, errors="rec_tag.nul", newline="") as text:
            while block := text.read(_BLOCK):
                block += text.readline(limits.MAX_LINE_CHARACTERS + 1)
                is_last = not block.endswith(("\n", "\r"))  # Or its line is beyond the limit.
                if trim and is_last and len(block) <= limits.MAX_LINE_CHARACTERS:
                    block = trim(block, name, number)
                yield (lines := _split(block, number, name, encoding))
                number += len(lines)
    except UnicodeError:  # UTF-16 without a byte-order mark.
        raise _not_text(name, 1, encoding) from None


def _split(block: str, first: int, name: str, encoding: str) -> list[str]:
    lines, longest = io.StringIO(block, newline="").readlines(), limits.MAX_LINE_CHARACTERS
    for number, line in enumerate(lines if "\0" in block or len(block) > longest else (), first):
        if "\0" in line:
            raise _not_text(name, number, encoding)
        if len(line) > longest:
            raise DataError(
                f"{name}, line {number} is longer than the limit of {longest:,} characters."
            )
    # Files joined with `cat` have a byte-order mark wherever one of them began.
    return [line.removeprefix(_BOM) for line in lines] if _BOM in block else lines


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)
    except LookupError:
        raise OptionError(
            f"--encoding {encoding} is not a text encoding. Try utf-8, cp1252, utf-16 or gb18030."
        ) from None
    return codecs.getincrementaldecoder(encoding)("rec_tag.nul")


def _not_text(name: str, line: int, encoding: str) -> DataError:
    return DataError(
        f"{name}, line {line} is not {encoding} text: it has NULs or bytes that don't decode. "
        "Name the file's encoding with --encoding, such as cp1252, utf-16 or gb18030, "
        "or save it as UTF-8."
    )
