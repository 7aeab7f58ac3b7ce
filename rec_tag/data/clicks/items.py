"""The table of items, from a table or from MIND's `news.tsv`."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from rec_tag.data.clicks import attributes
from rec_tag.data.clicks.availability import has_titles, lacks_title
from rec_tag.data.clicks.click_log import TEXT_FIELDS
from rec_tag.data.clicks.columns import ClickSchema, plain_ids, read_ids
from rec_tag.data.clicks.tab_rows import tab_rows
from rec_tag.data.io.cells import fold_name
from rec_tag.data.io.column_types import Cells, is_flat
from rec_tag.data.io.locations import Location, is_path, locate
from rec_tag.data.io.table import Row, Table, concat_tables, string_parts
from rec_tag.data.io.times import SECONDS
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError
from rec_tag.progress import logger

NEWS_COLUMNS = ("item", "category", "subcategory", "title", "abstract")


def read_items(read_options: ReadOptions, remembered: Mapping[str, str] | None) -> pd.DataFrame:
    """Read `read_options.items`. `attrs["dated"]` tells whether it has a column `published`."""
    source, schema = read_options.items, ClickSchema.of(read_options, remembered)
    if is_path(source) and (path := locate(source)).name.lower().startswith("news.tsv"):
        table = concat_tables(string_parts(NEWS_COLUMNS, _news_rows(path, read_options), str(path)))
        return _checked(table, {name: name for name in NEWS_COLUMNS}, schema)
    return _checked(*schema.read(source, "items"), schema)


def joined_items(events: Table, used: Mapping[str, str], schema: ClickSchema) -> pd.DataFrame:
    """The items of a table of events: for each, its last row with a title.

    `used` has the events' own columns. Another is of the items if it never varies for one.
    """
    columns = schema.find(events, "items") | {"item": used["item"]}
    rows = np.arange(len(events))
    if "title" in columns:
        codes, titles = events.distinct(columns["title"])
        rows = np.argsort((titles.str.strip() != "").to_numpy()[codes], kind="stable")
    items, ids = read_ids(events, used["item"])
    last = np.zeros(len(ids), int)
    last[items[rows]] = rows

    named = {*map(fold_name, schema.options.attributes)}
    named |= dict(attributes.remembered_attributes(schema.remembered)).keys()
    kept = [
        column
        for name, column in attributes.attribute_columns(events, {**used, **columns}).items()
        if name in named or (schema.is_training and _describes_items(events, column, items, last))
    ]
    table = events.take(last)
    frame = table.frame[[*dict.fromkeys([*columns.values(), *kept])]]
    return _checked(replace(table, frame=frame), columns, schema)


def _news_rows(path: Location, read_options: ReadOptions) -> Iterator[Row]:
    for number, cells in tab_rows(path, read_options.encoding):
        if len(cells) < 4:
            raise DataError(
                f"{path}, line {number} has {len(cells)} of at least 4 columns. MIND's news are "
                "id, category, subcategory and title, separated by tabs."
            )
        names = [cell.strip().lower() for cell in cells]
        if not {"category", "title"} <= set(names):
            yield number, [*cells, ""][:5]
        elif (names[1], names[3]) != ("category", "title"):
            raise DataError(
                f"{path}, line {number} names the columns in another order than MIND's: id, "
                "category, subcategory, title. Reorder them, or rename the file to items.tsv."
            )


def _describes_items(events: Table, column: str, items: np.ndarray, rows: np.ndarray) -> bool:
    """Whether all of an item's events have the cell of its row in `rows`."""
    if not is_flat(events, column):
        return False
    codes = Cells.of(events, column).codes
    return len(rows) < len(items) and bool((codes == codes[rows][items]).all())


def _require_no_titles(table: Table, others: Iterable[str]) -> None:
    """The items are about to go without titles, which would be wrong if a column has them."""
    for column in others:
        if is_flat(table, column) and Cells.of(table, column).reads_as_text():
            raise DataError(
                f"{table.name} has no column 'title', but {column!r} looks like one. If it is, add "
                f"--columns title={column}. To learn without titles, add --columns title="
            )


def _without_variants(table: Table, columns: Mapping[str, str]) -> Table:
    """A shop lists an item's sizes and colours in further rows, which leave its title blank."""
    if "title" not in columns:
        return table
    items = read_ids(table, columns["item"])[0]
    codes, titles = table.distinct(columns["title"])
    is_blank = (titles.str.strip() == "").to_numpy()[codes]
    if not (is_variant := is_blank & np.isin(items, items[~is_blank])).any():
        return table
    logger.info(
        f"{is_variant.sum():,} rows of {table.name} repeat an item with a blank title. They are "
        "skipped, but for any time at which the item expires."
    )
    if column := columns.get("expires"):
        rows = np.arange(len(table))
        dated = is_variant & (Cells.of(table, column).strings() != "")
        last = np.full(items.max() + 1, -1)
        last[items[dated]] = rows[dated]
        cells = table.frame[column].iloc[np.maximum(rows, last[items])].set_axis(table.frame.index)
        table = replace(table, frame=table.frame.assign(**{column: cells}))
    return table.without(is_variant)


def _times(table: Table, column: str, name: str, schema: ClickSchema) -> np.ndarray:
    cells = Cells.of(table, column)
    are_flags = (
        cells.type() == "flag" and not cells.texts.isin(["", "0"]).all()
    )  # 0 may mean never.
    if are_flags and schema.options.time_format != SECONDS:
        raise DataError(
            f"{table.name} has only 1 and 0, or true and false, in column {column}, and no times. "
            f"Name another with --columns {name}=NAME, or ignore it with --columns {name}="
        )
    return schema.times(table, column)


def _checked(table: Table, columns: Mapping[str, str], schema: ClickSchema) -> pd.DataFrame:
    """`attrs["attributes"]` has those that a model of this table has, or the trained one."""
    if not len(table):
        raise DataError(f"{table.name} lists no items.")
    table = _without_variants(table, columns)
    others = attributes.attribute_columns(table, columns)
    kept = attributes.remembered_attributes(schema.remembered)
    if "title" not in columns and schema.names.get("title") != "":
        _require_no_titles(table, [others[name] for name in others if name not in dict(kept)])
    if schema.is_training:
        kept = attributes.choose_attributes(table, others, schema.options.attributes)
    items = pd.DataFrame(index=range(len(table)))
    for name in ("item", *TEXT_FIELDS):
        cells = table.strings(columns[name]) if name in columns else ""
        items[name] = pd.Series(cells, items.index, "str").str.strip()
    items["item"] = plain_ids(items["item"])
    items = items.assign(**attributes.read_attributes(table, others, kept))
    for name in ("published", "expires"):
        items[name] = _times(table, columns[name], name, schema) if name in columns else np.nan

    if len(blank := np.flatnonzero(items["item"] == "")):
        raise DataError(f"{table.where(blank[0])} has no item id. Add one, or delete the row.")
    items = items.drop_duplicates()
    if edited := int(items["item"].duplicated().sum()):
        logger.warning(
            f"{table.name} lists {edited:,} ids again with other values; the last counts."
        )
    items = items.drop_duplicates("item", keep="last", ignore_index=True)
    if untitled := lacks_title(items).sum():
        logger.warning(f"{table.name} has {untitled:,} items with no title. They rank last.")
    if schema.is_training and not has_titles(items):
        logger.info("The items have no titles, so the model learns without text.")
    items.attrs = {
        "dated": "published" in columns,
        "expiring": "expires" in columns,
        "attributes": kept,
    }
    return items
