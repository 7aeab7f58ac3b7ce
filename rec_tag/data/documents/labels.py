"""A table's column of tags or classes as a tuple of labels for each row."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache

from rec_tag.data.documents.documents import Schema
from rec_tag.data.documents.tag_cells import split_cells
from rec_tag.data.io.cells import LIST_TYPES, cell_text
from rec_tag.data.io.tables import Table
from rec_tag.errors import DataError
from rec_tag.progress import logger

Labels = list[tuple[str, ...]]


def fold_label(label: str) -> str:
    """The key under which spellings of a label are one: `Python`, `python ` and `Ｐython`."""
    key = " ".join(unicodedata.normalize("NFKC", label).lower().split())
    # pandas writes the class 1 as 1.0 once its column has a gap.
    return key[:-2] if key.endswith(".0") and key[:-2].lstrip("-").isdecimal() else key


def read_tags(
    table: Table, column: str, separator: str | None, trained: Schema | None
) -> tuple[Labels, str | None]:
    """Return each row's tags, and the separator if one was needed."""
    cells = _cells(table, column)
    distinct = Counter(cell for cell in cells if isinstance(cell, str))
    pieces, separator = split_cells(distinct, f"{table.name}, column {column}", separator, trained)
    return _tidied(pieces[cell] if isinstance(cell, str) else cell for cell in cells), separator


def read_classes(table: Table, column: str) -> Labels:
    classes = _tidied([cell] if isinstance(cell, str) else cell for cell in _cells(table, column))
    for row, labels in enumerate(classes):
        if len(labels) > 1:
            raise DataError(
                f"{table.where(row)} has {len(labels)} labels, but a classifier takes one for "
                "each text. For several, use a tagging model such as tagger."
            )
    return classes


def merge_spellings(labels: Labels) -> Labels:
    """Write each label in its most frequent spelling, and report those that changed."""
    spellings = defaultdict(list)
    for label, _ in Counter(label for row in labels for label in row).most_common():
        spellings[fold_label(label)].append(label)
    usual = {other: first for first, *others in spellings.values() for other in others}
    if not usual:
        return labels
    examples = ", ".join(f"{other!r} into {first!r}" for other, first in list(usual.items())[:5])
    more = f" and {len(usual) - 5:,} more" if len(usual) > 5 else ""
    logger.info(f"Merged spellings of the same label: {examples}{more}.")
    return [tuple(usual.get(label, label) for label in row) for row in labels]


def _cells(table: Table, column: str) -> list[str | list[str]]:
    return [
        list(map(cell_text, cell)) if isinstance(cell, LIST_TYPES) else cell_text(cell).strip()
        for cell in table.frame[column].tolist()
    ]


def _tidied(rows: Iterable[list[str]]) -> Labels:
    """Trim labels, and drop those that are empty or repeat another in their row."""

    @cache
    def key_and_label(label: str) -> tuple[str, str]:
        return fold_label(label), label.strip()

    def tidy(row: list[str]) -> tuple[str, ...]:
        kept: dict[str, str] = {}
        for key, label in map(key_and_label, row):
            if key:
                kept.setdefault(key, label)
        return tuple(kept.values())

    return [tidy(row) for row in rows]
