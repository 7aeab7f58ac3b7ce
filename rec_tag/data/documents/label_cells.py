"""The labels in one cell, by the shape that the cell has. Tools export lists and objects."""

import ast
import csv
import json
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from rec_tag.data.documents import separators
from rec_tag.data.io.cells import LIST_TYPES, cell_text, is_blank, is_nested, shown
from rec_tag.errors import DataError

_QUOTED = r"""u?(?:'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)")"""
_QUOTED_ITEM = re.compile(_QUOTED)
_QUOTED_LIST = re.compile(rf"(?:ARRAY\s*|c(?=\())?[\[({{]\s*+(?:{_QUOTED}[,\s]*+)*+[\])}}]")
_QUOTED_ITEMS = re.compile(rf"(?:{_QUOTED}[,\s]*+)++")
_NUMPY_SCALAR = re.compile(rf"np\.\w+\(({_QUOTED}|[-\d.]+)\)|np\.(?:(True)|(False))_")
_PRINTED_OBJECT = re.compile(rf"""\[\s*(?:[\[{{]\s*(?:['"\d]|$)|['"])|\{{\s*{_QUOTED}\s*:""")
_PROBABILITIES = re.compile(r"\[(?:[01](?:\.0*)?[,\s]+)*+0\.\d*[1-9]\d*[,\s]+[01]\b")
_BRACKETED = re.compile(r"[\[{][^\[\]{}]*[\]}]")
_WITHOUT_COMMAS = re.compile(r'\[[^\[\]{},"]*\]')
_PRINTED_NUMBERS = re.compile(r"(?:[\d.\s]|True|False)*")  # NumPy prints [1 2].
_ANGLED = re.compile(r"(?:<[^<>]+>\s*)+")
_NAME_KEYS = ("label", "name")
_MAX_DEPTH = 5


def listed_labels(cell: Any) -> list[str] | str:
    """The labels of a list or an object, also of one that was printed. Plain text stays a str.

    Raises:
        DataError: If the cell has a shape that isn't known.
    """
    if not is_nested(cell):
        text = cell_text(cell).strip()
        if text.startswith("[np."):  # NumPy 2 prints each item with its type.
            text = _NUMPY_SCALAR.sub(r"\1\4\5", text)
        if _QUOTED_LIST.fullmatch(text):
            return _quoted_items(text)
        if not _PRINTED_OBJECT.match(text) and not _PROBABILITIES.match(text):
            return "" if text == r"\N" else text  # SQL dumps write NULL so.
        cell = _parsed(text)
    if isinstance(cell, Mapping):
        if cell.keys() == {"choices"} and isinstance(cell["choices"], LIST_TYPES):  # Label Studio
            return listed_labels(cell["choices"])
        flags = {key: value for key, value in cell.items() if not is_blank(value)}
        if all(not is_nested(value) and value in (0, 1) for value in flags.values()):  # spaCy
            return [cell_text(key) for key, value in flags.items() if value]
    elif _holds_lists_of_names(cell):
        return _agreed_labels(cell)
    elif isinstance(cell, LIST_TYPES):
        labels = [_item_label(item) for item in cell]
        if None not in labels:
            return [label for label in labels if label is not None]
    raise DataError(
        f"{shown(cell)} is nested in a way that isn't known. A cell may hold a list of labels, or "
        "an object with 0 or 1 for each label."
    )


def is_wrapped(text: str) -> bool:
    """Whether it looks like `<a><b>`, `[a, b]`, `'a', 'b'` or `{a,"b c"}`. So may one label."""
    return any(shape.fullmatch(text) for shape in (_ANGLED, _BRACKETED, _QUOTED_ITEMS))


def is_list_without_commas(text: str) -> bool:
    """Whether it looks like `[a]`, `[a b]` or `[a; b]`, which may be one label or several."""
    return bool(_WITHOUT_COMMAS.fullmatch(text))


def may_hold_several(text: str) -> bool:
    """Of a list without commas: whether it has spaces or marks that `unwrapped` doesn't split."""
    inside = text[1:-1]
    return separators.has_separator(inside) and not _PRINTED_NUMBERS.fullmatch(inside)


def has_choices(cell: Any) -> bool:
    """Whether Label Studio wrote it. Beside such cells, a plain one is a single label."""
    if isinstance(cell, str):
        return cell.startswith(('{"choices"', "{'choices'"))
    return isinstance(cell, Mapping) and "choices" in cell


def unwrapped(text: str) -> list[str]:
    if _QUOTED_ITEMS.fullmatch(text):
        return _quoted_items(text)
    inside = text[1:-1]
    if text.startswith("<"):
        return [tag for tag in re.split("[<>]", text) if tag.strip()]
    if _PRINTED_NUMBERS.fullmatch(inside):
        return inside.split()
    [items] = csv.reader([" ".join(inside.splitlines())], skipinitialspace=True, escapechar="\\")
    return [item for item in items if item != "NULL"]


def _holds_lists_of_names(cell: Any, depth: int = _MAX_DEPTH) -> bool:
    """Spans, such as [[0, 5, "person"]], hold numbers too."""
    if not (depth and isinstance(cell, LIST_TYPES)):
        return False
    entries = [entry for entry in cell if entry is not None]
    return bool(entries) and all(
        isinstance(entry, LIST_TYPES)
        and (
            all(isinstance(name, str) for name in entry) or _holds_lists_of_names(entry, depth - 1)
        )
        for entry in entries
    )


def _agreed_labels(cell: Any) -> list[str]:
    """Labelling tools export a list for each person who answered."""
    first, *others = [list(listed_labels(entry)) for entry in cell if entry is not None]
    if any(set(other) != set(first) for other in others):
        raise DataError(f"{shown(cell)} holds lists of labels that differ. Keep the right one.")
    return first


def _quoted_items(text: str) -> list[str]:
    return [_unescaped(single or double) for single, double in _QUOTED_ITEM.findall(text)]


def _item_label(item: Any) -> str | None:
    if isinstance(item, Mapping):
        names = [key for key in _NAME_KEYS if item.keys() - {"id"} == {key}]
        key = "uri" if "uri" in item else next(iter(names), None)  # Annif
        return _item_label(item[key]) if key else None
    if is_nested(item) or (isinstance(item, float | np.floating) and 0 < item < 1):
        return None
    return cell_text(item)


def _parsed(text: str) -> Any:
    """What JSON or Python printed, or else the text."""
    with suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)
    with (
        suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.literal_eval(text)
    return text


def _unescaped(item: str) -> str:
    if "\\" in item:
        as_json = {"\\'": "'", '"': '\\"', "\\x": "\\u00"}
        body = re.sub(r'\\.|"', lambda found: as_json.get(found[0], found[0]), item)
        with suppress(ValueError):
            return json.loads(f'"{body}"', strict=False).encode(errors="replace").decode()
    return item
