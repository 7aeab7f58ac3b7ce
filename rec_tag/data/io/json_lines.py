"""JSON Lines, and the one JSON array that people often have instead."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

from rec_tag.data.io.lines import Lines
from rec_tag.errors import DataError

_REMEDY = "JSON Lines has one whole object, {...}, on each line."


def read_objects(lines: Lines, name: str) -> tuple[str, Iterator[tuple[int, dict[str, Any]]]]:
    """Return what the numbers count, "line" or "record", and the numbered objects."""
    for number, line in lines:
        if line.lstrip().startswith("["):
            records = _parse(line + "".join(rest for _, rest in lines), name, number, True)
            return "record", _objects(enumerate(records, start=1), f"{name}, record")
        if line.strip():
            filled = (entry for entry in chain([(number, line)], lines) if entry[1].strip())
            values = ((row, _parse(text, name, row)) for row, text in filled)
            return "line", _objects(values, f"{name}, line")
    raise DataError(f"{name} is empty.")


def _parse(text: str, name: str, line: int, many_lines: bool = False) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1 if many_lines else 0
        reason = getattr(error, "msg", error)
        raise DataError(f"{name}, line {line} is not valid JSON: {reason}. {_REMEDY}") from None


def _objects(values: Iterator[tuple[int, Any]], place: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, value in values:
        if not isinstance(value, dict):
            raise DataError(f"{place} {number} is not an object. {_REMEDY}")
        yield number, value
