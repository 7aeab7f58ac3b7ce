"""The options that say how to read users' data."""

import os
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import pandas as pd

from rec_tag.options import option

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What is left unset is taken from the trained model, or else from the data itself."""

    text: tuple[str, ...] = option((), "the text columns, title first, such as title,content")
    target: str | None = option(None, "the column of tags or classes")
    id: str | None = option(None, "the column of ids to repeat in predictions")
    tag_separator: str | None = option(None, "what splits the tags in a cell")
    events: Any = option(None, "a table of events, in place of --data")
    items: Any = option(None, "the table of items that goes with the events")
    columns: str | dict[str, str] | None = option(
        None, "your names for the columns of events and items, such as user=uid,time=ts"
    )
    date_order: Literal["day-first", "month-first", None] = option(
        None, "how to read a date such as 01/02/2024"
    )
    since: str | None = option(
        None, "score the events after this time; evaluate starts at the training data's end"
    )
    encoding: str = option("utf-8", "the files' text encoding, such as cp1252 or utf-16")
