"""The last line of a log that a program may still be writing.

A file's age doesn't tell whether it is finished: a buffered writer may rest in mid-line for hours.
"""

import json
import re
from contextlib import suppress

from rec_tag.data.io import locations
from rec_tag.progress import logger

_DELIMITER = re.compile(r"[,\t;|]")
_DIGITS_OF_A_DATE = 8


def without_unfinished_line(text: str, name: str, first: int) -> str:
    """`text` is the end of a file, from line number `first`, and has no final line break."""
    *lines, last = re.split(r"\r\n|\r|\n", text)
    is_header = first == 1 and not lines and not re.search("[0-9]", last)
    if is_header or locations.compression(name) or _is_json(last) or _ends_alike(last, lines):
        return text
    if last.strip():
        logger.warning(
            f"{name}, line {first + len(lines)} has no line break and may be half written, so it "
            "is left for the next refresh. If the file is finished, end it with a line break."
        )
    return text.removesuffix(last)


def _is_json(line: str) -> bool:
    """Whether it is a whole object, a whole array, or the end of an array of objects."""
    for whole in (line, f"[{line}", f"[{{{line}"):
        with suppress(ValueError, RecursionError):
            if json.loads(whole, strict=False) is not None and line.rstrip().endswith(("}", "]")):
                return True
    return False


def _ends_alike(line: str, earlier: list[str]) -> bool:
    """Whether its last cell is a whole flag or time, as the cells above it show. An id can't be."""
    *others, cell = _DELIMITER.split(line)
    above = [_DELIMITER.split(each) for each in earlier[1:]]  # The first may be a header.
    if not above or len(above[-1]) != len(others) + 1:
        return False
    ends = {cell, *(cells[-1] for cells in above)}
    [form, *other_forms] = {re.sub("[0-9]", "0", end) for end in ends}
    return ends <= {"0", "1"} or (not other_forms and form.count("0") >= _DIGITS_OF_A_DATE)
