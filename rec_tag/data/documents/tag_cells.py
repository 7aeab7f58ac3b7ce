"""Splitting a column of cells into tags. The separator is chosen once for the whole column."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from statistics import fmean

from rec_tag.data.documents.documents import Schema
from rec_tag.errors import DataError

SPACE = " "
# Each mark with its Chinese forms. The earlier a mark, the less likely it is part of a tag.
_MARKS = {"|": "|｜", ";": ";；", ",": ",，、", "\n": "\n"}
_TYPED_NAMES = {"space": SPACE, "tab": "\t", "\\t": "\t", "\\n": "\n"}
_RARE = 0.05

_QUOTED = r"""u?(?:'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)")"""
_QUOTED_ITEM = re.compile(_QUOTED)
_QUOTED_LIST = re.compile(rf"[\[({{]\s*+(?:{_QUOTED}[,\s]*+)*+[\])}}]")
_BARE_LIST = re.compile(r"[\[{][^\[\]{}]*[\]}]")
_ANGLED = re.compile(r"(?:<[^<>]+>\s*)+")
_PHRASE = re.compile(r"\s(?:and|of|on|in|the|for|&)\s|\s\(", re.IGNORECASE)


def split_cells(
    cells: Counter[str], column: str, separator: str | None, trained: Schema | None
) -> tuple[dict[str, list[str]], str | None]:
    """Return the tags in each distinct cell, and the separator if one was needed.

    `cells` counts the rows that hold each cell, and `column` names the column in errors.
    """
    tags = {cell: _quoted_items(cell) for cell in cells if _QUOTED_LIST.fullmatch(cell)}
    plain = Counter({cell: rows for cell, rows in cells.items() if cell and cell not in tags})
    split: Callable[[str], list[str]]
    if separator:
        separator = _TYPED_NAMES.get(separator, separator)
        split = _splitter(separator)
    elif all(map(_ANGLED.fullmatch, plain)):
        split = re.compile("[<>]").split
    elif all(map(_BARE_LIST.fullmatch, plain)):
        split = _bare_items
    else:
        separator = _like_training(plain, trained) if trained else _choose(plain, column)
        split = _splitter(separator or "|")
    return {"": [], **tags, **{cell: split(cell) for cell in plain}}, separator


def separators_inside(tags: Iterable[str]) -> str:
    characters = set("".join(tags))
    forms = {**_MARKS, SPACE: SPACE}
    return "".join(mark for mark in forms if characters.intersection(forms[mark]))


def _splitter(separator: str) -> Callable[[str], list[str]]:
    if separator == SPACE:
        return lambda cell: [word.strip(",;") for word in cell.split()]
    pattern = f"[{_MARKS[separator]}]" if separator in _MARKS else re.escape(separator)
    return re.compile(pattern).split


def _quoted_items(cell: str) -> list[str]:
    """The strings in a list as JSON, Python or NumPy prints it."""
    return [_unescaped(single or double) for single, double in _QUOTED_ITEM.findall(cell)]


def _unescaped(item: str) -> str:
    if "\\" in item:
        as_json = {"\\'": "'", '"': '\\"', "\\x": "\\u00"}
        body = re.sub(r'\\.|"', lambda found: as_json.get(found[0], found[0]), item)
        with suppress(ValueError):
            return json.loads(f'"{body}"', strict=False).encode(errors="replace").decode()
    return item


def _bare_items(cell: str) -> list[str]:
    inside = cell[1:-1]
    numbers = inside.replace(" ", "").isdecimal()  # NumPy prints [1 2].
    return inside.split() if numbers else [item.strip(' "') for item in inside.split(",")]


def _cells_with(separator: str, cells: Collection[str]) -> list[str]:
    split = _splitter(separator)
    return [cell for cell in cells if len(split(cell)) > 1]


def _like_training(cells: Collection[str], trained: Schema) -> str | None:
    """The model's separator or, in data without it, one that none of the model's tags holds."""
    remembered = trained.tag_separator
    if remembered and remembered != SPACE and _cells_with(remembered, cells):
        return remembered
    spaced = len(_cells_with(SPACE, cells)) if SPACE not in trained.inside_tags else 0
    for mark in _MARKS:
        if mark not in trained.inside_tags and len(_cells_with(mark, cells)) > _RARE * spaced:
            return mark
    return SPACE if spaced else remembered


def _choose(cells: Counter[str], column: str) -> str | None:
    marked = {mark: _cells_with(mark, cells) for mark in _MARKS}
    most = max(map(len, marked.values()))
    mark = next((mark for mark in _MARKS if len(marked[mark]) > 2 * _RARE * most), None)
    spaced = _cells_with(SPACE, cells)
    if mark and len(marked[mark]) > _RARE * len(spaced):
        return mark
    if not spaced:
        return None

    # No mark, or just a stray one: are these several tags, or one tag of several words?
    if sum(bool(_PHRASE.search(cell)) for cell in spaced) > _RARE * len(spaced):
        return mark if mark in ("|", ";") else "|"
    if _words_are_tags(spaced, cells):
        return SPACE
    if mark in ("|", ";"):
        return mark
    raise DataError(
        f"{column}: {spaced[0][:80]!r} could be one tag or several. Say what splits tags with "
        "--tag-separator: 'space' for several, or '|' to keep such a cell whole."
    )


def _words_are_tags(spaced: list[str], cells: Counter[str]) -> bool:
    """Tags hyphenate, stand alone and change places; the words of `machine learning` do not."""
    rows = [cell.split() for cell in spaced]
    words = [word for row in rows for word in row]
    places: dict[str, set[int]] = defaultdict(set)
    for row in rows:
        for place, word in enumerate(row):
            places[word].add(place)
    joined = fmean("-" in word[1:-1] or "_" in word for word in words)
    free = fmean(word in cells or len(places[word]) > 1 for word in words)
    if len(rows) > len(places) or free >= 0.7 or joined >= 0.1:
        return True
    # A small table shows less. There, phrases would come back whole, and would be short.
    rarely_repeated = len(spaced) >= 0.8 * sum(cells[cell] for cell in spaced)
    return rarely_repeated and (free >= 0.4 or joined > 0 or len(words) > 2.25 * len(rows))
