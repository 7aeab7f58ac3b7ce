"""The table of items, from a table or from MIND's `news.tsv`."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from rec_tag.data.clicks.click_log import TEXT_FIELDS
from rec_tag.data.clicks.columns import ColumnNames
from rec_tag.data.clicks.tab_rows import tab_rows
from rec_tag.data.io.tables import Table, concat_tables, string_parts
from rec_tag.data.io.times import parse_times
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError, OptionError
from rec_tag.progress import logger

NEWS_COLUMNS = ("item", "category", "subcategory", "title", "abstract")


def read_items(read_options: ReadOptions, remembered: Mapping[str, str]) -> pd.DataFrame:
    """Read `reading.items`. `attrs["dated"]` tells whether it has a column of publication times."""
    source = read_options.items
    if not isinstance(source, pd.DataFrame | str | os.PathLike):
        raise OptionError(f"The items are a path or a DataFrame, not a {type(source).__name__}.")
    if not isinstance(source, pd.DataFrame) and Path(source).name.lower().startswith("news.tsv"):
        return read_news(Path(source).expanduser(), read_options)
    names = ColumnNames.of(read_options, remembered)
    return _checked(*names.read(source, "items", read_options.encoding), read_options)


def read_news(path: Path, read_options: ReadOptions) -> pd.DataFrame:
    table = concat_tables(string_parts(NEWS_COLUMNS, _news_rows(path, read_options), str(path)))
    return _checked(table, {name: name for name in NEWS_COLUMNS}, read_options)


def _news_rows(path: Path, read_options: ReadOptions) -> Iterator[tuple[int, list[str]]]:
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


def _checked(table: Table, columns: Mapping[str, str], read_options: ReadOptions) -> pd.DataFrame:
    if not len(table):
        raise DataError(f"{table.name} lists no items.")
    items = pd.DataFrame(index=range(len(table)))
    for name in ("item", *TEXT_FIELDS):
        cells = table.strings(columns[name]) if name in columns else ""
        items[name] = pd.Series(cells, items.index, "str").str.strip()
    for name in ("published", "expires"):
        known = name in columns
        items[name] = (
            parse_times(table, columns[name], read_options.date_order) if known else np.nan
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
