"""The items' other columns, such as brand and price: which they are, and their values."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rec_tag.data.io.cells import fold_name
from rec_tag.data.io.column_types import VALUE_SEPARATOR, Cells, ColumnType, is_flat
from rec_tag.data.io.table import Table
from rec_tag.errors import OptionError
from rec_tag.options import suggest
from rec_tag.progress import logger

CATEGORY = "category"
MAX_ATTRIBUTES = 100
REMEMBERED = "--attribute-types"  # The key in a model's remembered columns.


class Attribute(NamedTuple):
    name: str  # As `fold_name` spells it.
    type: ColumnType  # "flag", "number" or "category".

    @property
    def is_number(self) -> bool:
        return self.type != "category"

    @property
    def column(self) -> str:
        """In a log's table of items, which lacks it if the user's table does."""
        return f"attribute {self.name}"


def remembered_attributes(columns: Mapping[str, str]) -> tuple[Attribute, ...]:
    return tuple(Attribute(*each) for each in json.loads(columns.get(REMEMBERED, "[]")))


def attribute_columns(table: Table, ours: Mapping[str, str]) -> dict[str, str]:
    """The columns that could be attributes, by the name that each would have.

    `ours` has the real names of the columns that we know.
    """
    grouping = {name: ours[name] for name in (CATEGORY, "subcategory") if name in ours}
    others = table.frame.columns.drop_duplicates(keep=False).difference([*ours.values()], False)
    names = {fold_name(column).replace("=", "_"): column for column in others}
    return grouping | {name: names[name] for name in names if name and name not in grouping}


def choose_attributes(
    table: Table, columns: Mapping[str, str], named: Sequence[str]
) -> tuple[Attribute, ...]:
    """Of the `columns`, or else of the `named` ones, those that say something of several items."""
    names = [*dict.fromkeys(map(fold_name, named))]
    if names == ["none"] and "none" not in columns:
        return ()
    for name in set(names).difference(columns):
        raise OptionError(
            f"--attributes names {name!r}, which is no further column of {table.name}. "
            + suggest(name, columns)
        )
    chosen, left_out = [], []
    for name in names or columns:
        cells = Cells.of(table, columns[name]) if is_flat(table, columns[name]) else None
        type = cells.type() if cells else "prose"
        if cells and name == CATEGORY and type != "empty":
            chosen.append(Attribute(name, "category"))
        elif type in ("flag", "number") or (cells and type == "category" and _is_shared(cells)):
            chosen.append(Attribute(name, type))
        elif type != "empty":
            left_out.append(name)
    if len(chosen) > MAX_ATTRIBUTES:
        logger.warning(
            f"{table.name} has {len(chosen)} attributes, and only the first {MAX_ATTRIBUTES} are "
            "kept. Name others with --attributes."
        )
        del chosen[MAX_ATTRIBUTES:]
    if chosen:
        logger.info(f"The items' attributes are {', '.join(each.name for each in chosen)}.")
    if left_out:
        logger.info(
            f"These columns of {table.name} are not kept, as they hold free text or values that "
            f"each name one item: {', '.join(left_out)}."
        )
    return tuple(chosen)


def read_attributes(
    table: Table, columns: Mapping[str, str], attributes: Collection[Attribute]
) -> dict[str, np.ndarray]:
    """Numbers, or values joined by VALUE_SEPARATOR, for those attributes that the table has."""
    found = {}
    for attribute in attributes:
        if column := columns.get(attribute.name):
            cells = Cells.of(table, column)
            values = cells.numbers() if attribute.is_number else cells.strings()
            if attribute.is_number and (strays := np.isnan(values) & (cells.strings() != "")).any():
                row = int(strays.argmax())
                logger.warning(
                    f"{table.where(row)}: {cells.strings()[row][:60]!r} in column {column} is no "
                    f"{attribute.type}. {strays.sum():,} such cells count as empty."
                )
            found[attribute.column] = values
    return found


def _is_shared(cells: Cells) -> bool:
    """Whether it is more than a chance that items share values. Ids and links rarely do."""
    values = pd.Series(cells.strings()).str.lower().str.split(VALUE_SEPARATOR).explode().str.strip()
    values = values[values != ""]
    return values.duplicated(keep=False).groupby(level=0).any().mean() > 0.1
