"""JSON Lines, and the one JSON array that people often have instead."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from rec_tag.data.io import limits
from rec_tag.data.io.cells import cell_text, fold_name
from rec_tag.data.io.lines import Line, Lines
from rec_tag.data.io.table import Table, batches
from rec_tag.errors import DataError

_REMEDY = "JSON Lines has one whole object, {...}, on each line."


def is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line, strict=False), dict)
    except ValueError, RecursionError:
        return False


def json_parts(lines: Lines, name: str) -> Iterator[Table]:
    first = next((line for line in lines if line[1].strip()), None)
    if first is None:
        raise DataError(f"{name} is empty.")
    if not first[1].lstrip().startswith("["):
        if first[1].rstrip().endswith(("{", "[", ",")):  # An object that goes on below.
            _refuse_object("".join(line for _, line in chain([first], lines)), name)
        second = list(islice((line for line in lines if line[1].strip()), 1))
        if not second and is_object(first[1]):
            _require_row(first[1], name)
        return json_line_parts(batches(chain([first], second, lines)), name)
    records = _parse(
        "".join(line for _, line in chain([first], lines)), name, first[0], many_lines=True
    )
    return _tables(batches(enumerate(records, start=1)), name, "record")


def json_line_parts(parts: Iterable[list[Line]], name: str) -> Iterator[Table]:
    values = (
        [(row, _parse(line, name, row)) for row, line in part if line.strip()] for part in parts
    )
    return _tables(values, name, "line")


def _refuse_object(text: str, name: str) -> None:
    """If it isn't valid either, its first line will be reported."""
    if is_object(text):
        lists = ", ".join(islice(_lists_of_objects(json.loads(text, strict=False)), 5))
        remedy = f"Save the list in {lists} as a file of its own." if lists else _REMEDY
        raise DataError(f"{name} is one JSON object, and not a list of rows. {remedy}")


def _lists_of_objects(record: dict[str, Any]) -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from (f"{key}.{name}" for name in _lists_of_objects(value))
        elif isinstance(value, list) and len(value) > 1 and isinstance(value[0], dict):
            yield key


def _require_row(line: str, name: str) -> None:
    record = json.loads(line, strict=False)
    if any(_lists_of_objects(record)) and not any(isinstance(v, str) for v in record.values()):
        _refuse_object(line, name)
    lengths = {len(value) if isinstance(value, list) else 0 for value in record.values()}
    if len(lengths) == 1 and (length := lengths.pop()) > 1:
        raise DataError(
            f"{name} could be one row, or {length:,} rows stored by column. {_REMEDY} "
            "pandas writes that with to_json(orient='records', lines=True)."
        )


def _tables(parts: Iterable[list[tuple[int, Any]]], name: str, unit: str) -> Iterator[Table]:
    keys: dict[str, str] = {}  # Each folded key, to the spelling first seen.
    for part in parts:
        for number, record in part:
            if not isinstance(record, dict):
                raise DataError(f"{name}, {unit} {number} is not an object. {_REMEDY}")
        spelled = {key: None for _, record in part for key in record}
        column = {key: keys.setdefault(fold_name(key), cell_text(key).strip()) for key in spelled}
        if len(keys) > limits.MAX_COLUMNS:
            raise DataError(f"{name} has more than the limit of {limits.MAX_COLUMNS:,} keys.")
        records = [{column[key]: value for key, value in record.items()} for _, record in part]
        frame = pd.DataFrame(records, columns=list(keys.values()), dtype=object)
        yield Table(frame, name, np.array([number for number, _ in part], int), unit)


def _parse(text: str, name: str, line: int, many_lines: bool = False) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1 if many_lines else 0
        reason = getattr(error, "msg", error)
        raise DataError(f"{name}, line {line} is not valid JSON: {reason}. {_REMEDY}") from None
