"""A table's tags or classes as a tuple of labels for each row."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain

from rec_tag.data.documents import indicators, separators
from rec_tag.data.documents.columns import USUAL_TARGETS, target_columns
from rec_tag.data.documents.documents import Schema
from rec_tag.data.documents.label_cells import (
    has_choices,
    is_list_without_commas,
    is_wrapped,
    listed_labels,
    may_hold_several,
    unwrapped,
)
from rec_tag.data.documents.spread_tags import repeats_of
from rec_tag.data.io.cells import SHEET_ERRORS, fold_name
from rec_tag.data.io.delimited import TYPED_NAMES
from rec_tag.data.io.table import Table
from rec_tag.errors import DataError
from rec_tag.progress import logger

Labels = list[tuple[str, ...]]


def fold_label(label: str) -> str:
    """The key under which spellings of a label are one: `Python`, `python ` and `Ｐython`."""
    key = " ".join(unicodedata.normalize("NFKC", label).lower().split())
    # pandas writes the class 1 as 1.0 once its column has a gap.
    return key[:-2] if key.endswith(".0") and key[:-2].lstrip("-").isdecimal() else key


def read_labels(
    table: Table,
    schema: Schema,
    multi_label: bool,
    trained: Schema | None,
    listed: Sequence[str] = (),
) -> tuple[Labels, Schema]:
    """Return each row's labels, and the schema with what was found out about their form.

    `schema.tag_separator` is the user's choice, if any, and `listed` has the labels of --labels.
    """
    columns = label_columns(table, schema, multi_label)
    table.require_values(columns)
    if len(columns) > 1 and not _are_indicators(table, columns, trained):
        rows = _from_named_columns(table, columns, schema.tag_separator, multi_label)
    elif len(columns) > 1 or (multi_label and _is_one_tag(table, columns[0], trained)):
        rows = indicators.from_columns(table, columns)
        schema = replace(schema, positions=tuple(columns))
    else:
        [column] = columns
        cells = _cells(table, column)
        if multi_label:
            name = f"{table.name}, column {column}"
            choices = any(map(has_choices, table.frame[column].tolist()))
            cells = _without_brackets(cells)
            rows, separator = _split_tags(cells, name, schema.tag_separator, trained, choices)
            schema = replace(schema, tag_separator=separator)
        else:
            rows = _whole_classes(cells)
        remembered = trained.positions if trained else ()
        if length := indicators.multi_hot_length(rows) or _all_flags(rows) * len(remembered):
            names = remembered or _position_names(length, listed, table)
            rows = indicators.from_multi_hot(rows, names, table, column)
            schema = replace(schema, positions=tuple(names))
        elif multi_label:
            indicators.require_no_values(rows, table, column)
        if column in table.value_names and not schema.positions:
            names = table.value_names[column]  # They may be numbers too, such as stars from 1.
            lists_numbers = are_numbers(listed) and not set(names) <= set(listed)
            keep_numbers = not trained.named_labels if trained else lists_numbers
            rows = _by_their_names(rows, names, keep_numbers)
            schema = replace(schema, named_labels=not keep_numbers)

    labels = _tidied(rows)
    _require_labels(table, labels, multi_label)
    return labels, schema


def label_columns(table: Table, schema: Schema, multi_label: bool) -> list[str]:
    columns = target_columns(table, str(schema.target))
    return columns + (repeats_of(table, columns[0]) if multi_label and len(columns) == 1 else [])


def are_numbers(labels: Collection[str]) -> bool:
    return bool(labels) and all(fold_label(label).isdecimal() for label in labels)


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


def _require_labels(table: Table, labels: Labels, multi_label: bool) -> None:
    errors = set(SHEET_ERRORS)
    for row, found in enumerate(labels):
        if len(found) > 1 and not multi_label:
            raise DataError(
                f"{table.where(row)} has {len(found)} labels, but a classifier takes one for each "
                f"text: {', '.join(found)[:100]}. Keep one, or use a tagging model such as tagger."
            )
        if not errors.isdisjoint(found):
            raise DataError(
                f"{table.where(row)} has a spreadsheet's error for a label: "
                f"{', '.join(errors.intersection(found))}. Mend the cell, or empty it."
            )


def _are_indicators(table: Table, columns: Sequence[str], trained: Schema | None) -> bool:
    if trained and tuple(columns) == trained.positions:
        return True
    return indicators.hold_flags(table, columns) or indicators.hold_values(table, columns)


def _from_named_columns(
    table: Table, columns: Sequence[str], given: str | None, multi_label: bool
) -> list[list[str]]:
    """Such a cell usually holds one label, so only `|` or the user's separator splits it.

    Rows with fewer labels are padded, so NULL and the like are none.
    """
    split = separators.splitter(TYPED_NAMES.get(given or "", given or "|"))

    def labels(cell: list[str] | str) -> list[str]:
        if isinstance(cell, list):
            return cell
        return [] if indicators.is_null(cell) else split(cell) if multi_label else [cell]

    by_column = [map(labels, _cells(table, column)) for column in columns]
    return [list(chain(*row)) for row in zip(*by_column, strict=True)]


def _by_their_names(
    rows: list[list[str]], names: Sequence[str], keep_numbers: bool
) -> list[list[str]]:
    """A file that names its numbered labels writes -1 for none."""
    named = {} if keep_numbers else {str(number): name for number, name in enumerate(names)}
    return [[named.get(label, label) for label in row if label != "-1"] for row in rows]


def _is_one_tag(table: Table, column: str, trained: Schema | None) -> bool:
    """A column `spam` of 0 and 1 is one tag; a column `label` of 0 and 1 holds two."""
    named = trained.positions if trained else [column] * (fold_name(column) not in USUAL_TARGETS)
    return fold_name(column) in map(fold_name, named) and indicators.is_indicator(table, column)


def _cells(table: Table, column: str) -> list[list[str] | str]:
    cells, from_text = [], cache(listed_labels)
    for row, cell in enumerate(table.frame[column].tolist()):
        try:
            cells.append(from_text(cell) if isinstance(cell, str) else listed_labels(cell))
        except DataError as error:
            raise table.cell_error(row, column, error) from None
    return cells


def _without_brackets(cells: list[list[str] | str]) -> list[list[str] | str]:
    """If no list has a comma, what splits `[a b]` must be chosen as it is for plain cells."""
    plain = {cell for cell in cells if cell and isinstance(cell, str)}
    nulls = set(filter(indicators.is_null, plain))
    if (
        any(cell for cell in cells if isinstance(cell, list))
        or not all(map(is_list_without_commas, plain - nulls))
        or not any(map(may_hold_several, plain - nulls))
    ):
        return cells
    return [cell[1:-1] if isinstance(cell, str) and cell not in nulls else "" for cell in cells]


def _split_tags(
    cells: list[list[str] | str],
    column: str,
    given: str | None,
    trained: Schema | None,
    choices: bool,
) -> tuple[list[list[str]], str | None]:
    """Return each row's tags, and the separator if one was needed. See `has_choices`."""
    separator = given and TYPED_NAMES.get(given, given)
    plain = Counter(cell for cell in cells if cell and isinstance(cell, str))
    lists = [cell for cell in cells if isinstance(cell, list)]

    def rows_with(chosen: Iterable[str]) -> int:
        return sum(plain[cell] for cell in chosen)

    # What most rows look like says whether `<a>` and `NULL` are tags themselves.
    listed = {tag for row in lists for tag in row}
    tags: dict[str, list[str]] = {
        cell: [] for cell in plain.keys() - listed if indicators.is_null(cell)
    }
    wrapped = [cell for cell in plain if separator in (None, ",") and is_wrapped(cell)]
    others = plain.total() - rows_with({*tags, *wrapped})
    if mostly_lists := len(lists) + rows_with(wrapped) > others:
        tags = {cell: unwrapped(cell) for cell in wrapped} | tags
        plain = Counter({cell: rows for cell, rows in plain.items() if cell not in tags})
    # Label Studio writes a list only where there are several labels, and else the bare label.
    bare_labels = choices or (len(lists) > others / 20 and rows_with(listed) > others / 2)
    if not separator and not bare_labels:
        if mostly_lists:
            separator = separators.usual_mark(plain, trained)
        else:
            separator = separators.choose_separator(plain, column, trained)

    split = separators.splitter(separator or "|")
    pieces = {cell: split(cell) for cell in plain}
    if separator != "|":
        separators.require_whole_tags(pieces, column)
    tags |= pieces | {"": []}
    return [tags[cell] if isinstance(cell, str) else cell for cell in cells], separator


def _whole_classes(cells: list[list[str] | str]) -> list[list[str]]:
    """A class is never split, but it may be written as a one-hot list or an SQL array."""

    @cache
    def whole(cell: str) -> list[str]:
        return unwrapped(cell) if is_wrapped(cell) else [cell]

    rows = [whole(cell) if isinstance(cell, str) else cell for cell in cells]
    arrays = sum(isinstance(cell, str) and cell[:1] + cell[-1:] == "{}" for cell in cells)
    if arrays > len(cells) / 2 or indicators.multi_hot_length(rows) or _all_flags(rows):
        return rows
    return [[cell] if isinstance(cell, str) else cell for cell in cells]


def _all_flags(rows: list[list[str]]) -> bool:
    return all(indicators.are_flags(row) for row in rows if indicators.is_filled(row))


def _position_names(length: int, listed: Sequence[str], table: Table) -> Sequence[str]:
    numbers = [str(position) for position in range(length)]
    if listed and len(listed) != length:
        raise DataError(
            f"{table.name} has lists of {length:,} zeros and ones, but --labels lists "
            f"{len(listed):,} labels. List one for each position, in order."
        )
    return numbers if set(listed) <= set(numbers) else listed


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
