"""Splitting a column of plain cells into tags. One separator is chosen for the whole column."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from html.entities import name2codepoint
from statistics import fmean

import regex

from rec_tag.data.documents.documents import Schema
from rec_tag.errors import DataError

SPACE = " "
# Each mark with its Chinese forms. The earlier a mark, the less likely it is part of a tag.
_MARKS = {"|": "|｜", ";": ";；", ",": ",，、", "\n": "\n"}
# These are too common inside tags to be chosen, but a column that they seem to split is refused.
_UNUSUAL_MARKS = ("::", " - ", *"#/+&:^~\\>$*=@·•")
_RARE = 0.05
_ENTITY = rf"&(?:#[0-9]+|#[xX][0-9a-fA-F]+|apos|{'|'.join(name2codepoint)});"
_JOINED_WORDS = re.compile(r"\w[-_]\w")  # As in `cast-iron`, by those who may not write a space.
_PHRASE = re.compile(r"\s(?:&amp;|and|of|on|in|the|for|[-&/>:·•])\s|\s\(", re.IGNORECASE)


def choose_separator(cells: Counter[str], column: str, trained: Schema | None) -> str | None:
    """`cells` counts the rows that hold each cell, and `column` names the column in errors."""
    remembered = trained.tag_separator if trained else None
    if remembered and remembered != SPACE and _cells_with(remembered, cells):
        return remembered
    if mark := usual_mark(cells, trained):
        return mark
    _require_no_unusual_mark(cells, column, trained.inside_tags if trained else "")
    spaced = _cells_with(SPACE, cells)
    if trained:
        return SPACE if spaced and SPACE not in trained.inside_tags else remembered
    if not spaced:
        return None

    # No mark, or just a stray one: are these several tags, or one tag of several words?
    stray = next((mark for mark in "|;" if _cells_with(mark, cells)), None)
    if sum(bool(_PHRASE.search(cell)) for cell in spaced) > _RARE * len(spaced):
        return stray or "|"
    if _words_are_tags(spaced, cells):
        return SPACE
    if stray:
        return stray
    raise DataError(
        f"{column}: {spaced[0][:80]!r} could be one tag or several. Say what splits tags with "
        "--tag-separator: 'space' for several, or '|' to keep such a cell whole."
    )


def usual_mark(cells: Collection[str], trained: Schema | None) -> str | None:
    """The first mark that is more than a stray, and that none of a trained model's tags holds."""
    inside = trained.inside_tags if trained else ""
    marked = {mark: len(_cells_with(mark, cells)) for mark in _MARKS if mark not in inside}
    spaced = 0 if SPACE in inside else len(_cells_with(SPACE, cells))
    least = _RARE * max(spaced, 2 * max(marked.values(), default=0))
    return next((mark for mark, count in marked.items() if count > least), None)


def has_separator(cell: str) -> bool:
    """Whether spaces or one of the usual marks could split the cell."""
    return any(_cells_with(separator, [cell]) for separator in (SPACE, *_MARKS))


def splitter(separator: str) -> Callable[[str], list[str]]:
    """A mark doesn't split inside an entity such as `&amp;`, or after a backslash."""
    if separator == SPACE:
        return lambda cell: [word.strip(",;") for word in cell.split()]
    pattern = f"[{_MARKS[separator]}]" if separator in _MARKS else re.escape(separator)
    if separator in ("#", "+"):  # They also end tags: `c##java` is `c#` and `java`.
        pattern = rf"[{separator}](?=[^{separator}])"
    plain, escaped = re.compile(pattern), re.compile(rf"\\({pattern})")
    careful = regex.compile(rf"(?:{_ENTITY}|\\{pattern})(*SKIP)(*FAIL)|{pattern}")

    def split(cell: str) -> list[str]:
        if "&" not in cell and "\\" not in cell:
            return plain.split(cell)
        return [escaped.sub(r"\1", tag) for tag in careful.split(cell)]

    return split


def separators_inside(tags: Iterable[str]) -> str:
    characters = set("".join(tags))
    forms = _MARKS | {mark[0]: mark[0] for mark in (SPACE, *_UNUSUAL_MARKS)}
    return "".join(mark for mark in forms if characters.intersection(forms[mark]))


def require_whole_tags(split: Mapping[str, Sequence[str]], column: str) -> None:
    """Refuse a split that has cut through brackets or quotes in more than a few cells."""
    cut = [
        (cell, tag)
        for cell, tags in split.items()
        if len(tags) > 1 and _is_balanced(cell)
        for tag in [next((tag for tag in tags if not _is_balanced(tag)), None)]
        if tag
    ]
    if len(cut) > _RARE * len(split):
        cell, tag = cut[0]
        raise DataError(
            f"{column}: {cell[:80]!r} would give the tag {tag.strip()[:40]!r}, which looks like a "
            "fragment. Write the tags as a JSON list, or say what splits them with "
            "--tag-separator: '|' keeps such a cell whole."
        )


def _is_balanced(text: str) -> bool:
    pairs = all(text.count(left) == text.count(right) for left, right in ("()", "[]", "{}"))
    return pairs and text.count('"') % 2 == 0


def _cells_with(separator: str, cells: Collection[str]) -> list[str]:
    split = splitter(separator)
    return [cell for cell in cells if len(split(cell)) > 1]


def _require_no_unusual_mark(cells: Collection[str], column: str, inside_tags: str) -> None:
    text, spaced = "\n".join(cells), _cells_with(SPACE, cells)

    def vocabulary_size(separator: str) -> int:
        return len({tag.strip() for row in map(splitter(separator), cells) for tag in row})

    for mark in (mark for mark in _UNUSUAL_MARKS if mark in text and mark[0] not in inside_tags):
        split = splitter(mark)
        rows = {cell: [tag.strip() for tag in split(cell)] for cell in _cells_with(mark, cells)}
        # In `c# sql` the mark belongs to a tag: spaces explain the column with fewer tags.
        if 2 * len(spaced) > len(rows) and vocabulary_size(SPACE) < vocabulary_size(mark):
            continue
        free = _free_words(rows.values(), cells) - {""}
        unsplit = [cell for cell, row in rows.items() if free.issuperset(row)]
        if len(unsplit) > max(len(rows) / 3, _RARE * len(cells)):
            raise DataError(
                f"{column}: {unsplit[0][:80]!r} looks like several tags. If it is, add "
                f"--tag-separator '{mark}'. To keep such a cell whole, add --tag-separator '|'."
            )


def _free_words(rows: Iterable[list[str]], cells: Collection[str]) -> set[str]:
    """Tags stand alone and change places; the words of `machine learning` do not."""
    places: dict[str, set[int]] = defaultdict(set)
    for row in rows:
        for place, word in enumerate(row):
            places[word].add(place)
    return {word for word in places if word in cells or len(places[word]) > 1}


def _words_are_tags(spaced: Sequence[str], cells: Collection[str]) -> bool:
    """Whether the different cells with spaces show any of three signs that phrases don't."""
    rows = [cell.split() for cell in spaced]
    words, free = [word for row in rows for word in row], _free_words(rows, cells)
    move_freely = fmean(word in free for word in words) >= 1 / 2
    recombine = len(rows) > len(set(words))
    join_phrases = fmean(bool(_JOINED_WORDS.search(cell)) for cell in spaced) > 1 / 3
    return move_freely or recombine or join_phrases
