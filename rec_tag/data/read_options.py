"""The options that say how to read users' data."""

import os
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import pandas as pd

from rec_tag.options import option


class ArrowTable(Protocol):
    """A table of Arrow, Polars, DuckDB or another library that shares its data as Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


# A path, a URL or a glob, or a table in memory.
type Source = str | os.PathLike[str] | pd.DataFrame | ArrowTable
Seen = Literal["exclude", "include", "only"]  # Whether a list may hold items of the history.
DateOrder = Literal["day-first", "month-first", "year-first", None]  # Options read its choices.

# The fields that apply to every task, to both tasks on texts, and to clicks.
FILE_OPTIONS = ("header", "delimiter", "sheet", "encoding")
SPLIT_OPTIONS = ("group", "time_column", "date_order", "time_format")
DOCUMENT_OPTIONS = (
    "text",
    "target",
    "id",
    "features",
    "labels",
    "quotes",
    *SPLIT_OPTIONS,
    *FILE_OPTIONS,
)
TAGGING_OPTIONS = (*DOCUMENT_OPTIONS, "tag_separator", "untagged")
CLICK_OPTIONS = (
    *("events", "items", "columns", "clicks", "non_clicks", "dislikes", "goal", "seen"),
    *("attributes", "unknown_items"),
    *("date_order", "time_format", "since", "refresh_every"),
    *("items_header", "items_sheet", *FILE_OPTIONS),
)


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read data. What is left unset is taken from the trained model, or from the data.

    Each field is a keyword of `rec_tag.fit`, `Model.evaluate` and `Model.predict`, and a flag
    of the commands.

    Example:
        >>> ReadOptions(text=("subject", "message"), target="queue", sheet="Tickets")
    """

    text: tuple[str, ...] = option((), "the text columns, title first, such as title,content")
    target: str | None = option(
        None, "the column of tags or classes, or one 0/1 column for each, such as a,b,c"
    )
    id: str | None = option(None, "the column of ids to repeat in predictions")
    features: tuple[str, ...] = option(
        (), "columns of categories, flags or numbers to learn from too, such as plan,seats"
    )
    labels: Any = option(
        None, "a table of the labels, with the columns label and, optionally, name and description"
    )
    quotes: Literal["keep", "skip", None] = option(
        None, "whether to learn from a mail's quoted replies (default: only if they help)"
    )
    tag_separator: str | None = option(None, "what splits the tags in a cell")
    untagged: Literal["keep", "skip", None] = option(
        None, "an empty tag cell means that no tag applies (keep, the default) or not labelled yet"
    )
    group: str | None = option(
        None, "a column, such as customer; rows with one value stay on one side of every split"
    )
    time_column: str | None = option(
        None, "a column of the texts' times; the latest rows are then the validation rows"
    )

    events: Any = option(None, "a table of events, in place of --data")
    items: Any = option(None, "the table of items that goes with the events")
    columns: str | dict[str, str] | None = option(
        None, "your names for the columns of events and items, such as user=uid,time=ts"
    )
    clicks: tuple[str, ...] = option((), "the kinds of event that are clicks, such as like,share")
    non_clicks: tuple[str, ...] = option(
        (), "the kinds of event in which an item was shown but not clicked, such as view"
    )
    dislikes: tuple[str, ...] = option(
        (), "the kinds of event after which a user never gets the item again, such as return"
    )
    goal: tuple[str, ...] = option(
        (), "the kinds of click that lists are to predict, such as buy (default: all of them)"
    )
    seen: Literal["exclude", "include", "only", None] = option(
        None, "whether lists may hold items of the user's history (default: exclude)"
    )
    attributes: tuple[str, ...] = option(
        (), "the items' further columns to learn from and filter on, or none (default: all)"
    )
    unknown_items: Literal["stop", "skip"] = option(
        "stop", "what training does if over a tenth of the clicks are on items that aren't listed"
    )
    date_order: DateOrder = option(None, "how to read a date such as 01/02/03")
    time_format: str | None = option(
        None, "how times are written, in strptime's codes, or 'seconds' for plain numbers"
    )
    since: str | None = option(
        None, "score the events after this time; evaluate starts at the training data's end"
    )
    refresh_every: str | None = option(
        None, "replay with the counts refreshed at this interval, such as 1h (default: never)"
    )

    header: tuple[str, ...] = option((), "the column names of a file that has no header row")
    items_header: tuple[str, ...] = option(
        (), "the column names of a file of items with no header row"
    )
    delimiter: str | None = option(None, "what separates the cells of a row, such as tab or ::")
    sheet: str | None = option(None, "the sheet to read in a workbook")
    items_sheet: str | None = option(None, "the sheet of a workbook that holds the items")
    encoding: str = option("utf-8", "the files' text encoding, such as cp1252 or utf-16")
