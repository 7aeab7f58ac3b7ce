"""The table of items, from a table or from MIND's `news.tsv`."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from rec_tag.data.clicks.click_log import TEXT_FIELDS
from rec_tag.data.clicks.columns import ClickSchema, plain_ids, read_ids
from rec_tag.data.clicks.tab_rows import tab_rows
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


def joined_items(events: Table, item_column: str, schema: ClickSchema) -> pd.DataFrame:
    """The items of a table of events that has their titles: for each, its last row with one."""
    if not schema.has_titles(events):
        raise DataError(
            f"{events.name} has no column 'title', and no items file stands beside it. Name the "
            "table of items with --items, or the column of titles with --columns title=NAME."
        )
    columns = schema.find(events, "items") | {"item": item_column}
    codes, titles = events.distinct(columns["title"])
    rows = np.argsort((titles.str.strip() != "").to_numpy()[codes], kind="stable")
    items, ids = read_ids(events, item_column)
    last = np.zeros(len(ids), int)
    last[items[rows]] = rows
    return _checked(events.take(last), columns, schema)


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


def _checked(table: Table, columns: Mapping[str, str], schema: ClickSchema) -> pd.DataFrame:
    if not len(table):
        raise DataError(f"{table.name} lists no items.")
    items = pd.DataFrame(index=range(len(table)))
    for name in ("item", *TEXT_FIELDS):
        cells = table.strings(columns[name]) if name in columns else ""
        items[name] = pd.Series(cells, items.index, "str").str.strip()
    items["item"] = plain_ids(items["item"])
    for name in ("published", "expires"):
        items[name] = schema.times(table, columns[name]) if name in columns else np.nan
        if items[name].max() == 1 and schema.options.time_format != SECONDS:
            raise DataError(
                f"{table.name} has only 1 and 0 in column {columns[name]}, and no times. "
                f"Name another with --columns {name}=NAME, or ignore it with --columns {name}="
            )

    if len(blank := np.flatnonzero(items["item"] == "")):
        raise DataError(f"{table.where(blank[0])} has no item id. Add one, or delete the row.")
    items = items.drop_duplicates()
    if edited := int(items["item"].duplicated().sum()):
        logger.warning(
            f"{table.name} lists {edited:,} ids again with other values; the last counts."
        )
    items = items.drop_duplicates("item", keep="last", ignore_index=True)
    if untitled := int((items["title"] == "").sum()):
        if untitled == len(items):
            raise DataError(f"No item in {table.name} has a title, and titles are what is learned.")
        logger.warning(f"{table.name} has {untitled:,} items with no title. They rank last.")
    items.attrs["dated"] = "published" in columns
    return items
