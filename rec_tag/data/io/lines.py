"""Bytes as numbered lines of text."""

import codecs
import io
from collections.abc import Iterator
from functools import partial
from typing import IO, TypeAlias

from rec_tag.data.io import limits
from rec_tag.errors import DataError, OptionError

Lines: TypeAlias = Iterator[tuple[int, str]]

# The decoder works ahead of the reader. Marking bad bytes lets the error name their line.
codecs.register_error("rec_tag.nul", lambda error: ("\0", error.end))


def numbered_lines(stream: IO[bytes], name: str, encoding: str) -> Lines:
    """Yield each line with its ending. Only CR and LF end a line; U+2028 and the like don't."""
    try:
        text = io.TextIOWrapper(stream, encoding, errors="rec_tag.nul", newline="")
    except LookupError:
        raise OptionError(
            f"--encoding {encoding} is not a text encoding. Try utf-8, cp1252, utf-16 or gb18030."
        ) from None
    longest = limits.MAX_LINE_CHARACTERS
    try:
        for number, line in enumerate(iter(partial(text.readline, longest + 1), ""), start=1):
            if "\0" in line:
                raise _not_text(name, number, encoding)
            if len(line) > longest:
                raise DataError(
                    f"{name}, line {number} is longer than the limit of {longest:,} characters."
                )
            # Files joined with `cat` have a byte-order mark wherever one of them began.
            yield number, line.removeprefix("\ufeff")
    except UnicodeError:  # UTF-16 without a byte-order mark.
        raise _not_text(name, 1, encoding) from None


def _not_text(name: str, line: int, encoding: str) -> DataError:
    return DataError(
        f"{name}, line {line} is not {encoding} text: it has NULs or bytes that don't decode. "
        "Name the file's encoding with --encoding, such as cp1252, utf-16 or gb18030, "
        "or save it as UTF-8."
    )
