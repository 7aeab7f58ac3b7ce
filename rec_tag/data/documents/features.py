"""The columns that --features names."""

from collections.abc import Collection, Sequence

import numpy as np

from rec_tag.data.io import limits
from rec_tag.data.io.cells import fold_name
from rec_tag.data.io.column_types import MAX_CATEGORY_CHARACTERS, Cells, has_decimal_commas
from rec_tag.data.io.table import Table
from rec_tag.errors import DataError, OptionError


def require_features(table: Table, features: Sequence[str]) -> None:
    """Refuse columns that training could make nothing of."""
    if len(features) > limits.MAX_FEATURES:
        raise OptionError(f"--features may name {limits.MAX_FEATURES} columns at most.")
    for name in features:
        cells = Cells.of(table, name)
        if (type := cells.type()) == "empty":
            raise DataError(f"Column {name} of {table.name} is empty. Take it out of --features.")
        if type == "prose" and not _lists_values(cells):
            raise DataError(
                f"Column {name} of {table.name} holds prose, and --features takes categories, "
                "flags and numbers. Add it to --text instead."
            )


def require_trained_features(given: Collection[str], trained: Collection[str]) -> None:
    if given and set(map(fold_name, given)) != set(map(fold_name, trained)):
        raise OptionError(
            "--features can't change after training. The model learned from "
            f"{', '.join(trained) or 'no such column'}."
        )


def read_feature(table: Table, name: str) -> np.ndarray:
    """[rows] str. Plain texts have no other columns, so all their values are missing."""
    if table.whole_texts:
        return np.full(len(table), "", object)
    if not (column := table.find(name)):
        raise DataError(
            f"{table.name} has no column {name!r}, which the model learned from. If its values "
            "aren't known, add it with empty cells."
        )
    cells = Cells.of(table, column)
    # Only the whole column shows what 1,250 means, and a saved model sees one cell at a time.
    if has_decimal_commas(cells.texts) and cells.type() == "number":
        numbers = cells.numbers()
        return np.where(np.isnan(numbers), cells.strings(), numbers.astype(str)).astype(object)
    return cells.strings()


def _lists_values(cells: Cells) -> bool:
    """Such as a film's cast: long, but only because commas join several short values."""
    pieces = cells.texts[cells.texts != ""].str.split(",").explode()
    return bool(pieces.str.len().mean() < MAX_CATEGORY_CHARACTERS / 2)
