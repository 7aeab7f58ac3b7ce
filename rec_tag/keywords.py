"""The keywords that the public functions share, spelled out for IDEs and for `help()`."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, Literal, TypedDict

from rec_tag.contracts import Task
from rec_tag.data.read_options import DateOrder, ReadOptions, Seen, Source
from rec_tag.errors import OptionError
from rec_tag.options import configure, docstring_entry, flag, options_of

type AnyPath = str | os.PathLike[str]
type Column = str | int
type Names = Column | Sequence[Column]


class ReadKeywords(TypedDict, total=False):
    """The fields of `ReadOptions`, in the types that a caller may give."""

    text: Names
    target: Column
    id: Column
    features: Names
    labels: Source
    quotes: Literal["keep", "skip"]
    tag_separator: str
    untagged: Literal["keep", "skip"]
    group: Column
    time_column: Column
    events: Source
    items: Source
    columns: str | dict[str, str]
    clicks: Names
    non_clicks: Names
    dislikes: Names
    goal: Names
    seen: Seen
    attributes: Names
    unknown_items: Literal["stop", "skip"]
    date_order: DateOrder
    time_format: str
    since: str
    refresh_every: str
    header: Names
    items_header: Names
    delimiter: str
    sheet: str
    items_sheet: str
    encoding: str


def lists_read_options[Function: Callable[..., Any]](function: Function) -> Function:
    """End a function's docstring with the reading options, which are described in one place."""
    lines = (docstring_entry(option.name, option.help) for option in options_of(ReadOptions))
    function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Reading options:", *lines])
    return function


def split_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options that say how to read the data, and the rest."""
    names = {field.name for field in fields(ReadOptions)}
    reading = {name: value for name, value in options.items() if name in names}
    return reading, {name: value for name, value in options.items() if name not in names}


def read_options_for(task: Task, options: Mapping[str, Any]) -> ReadOptions:
    """Check the reading options, and refuse one that `task` would ignore."""
    read_options = configure(ReadOptions, options, "Reading data")
    for name in options:
        if name not in task.reading_options:
            raise OptionError(f"{flag(name)} doesn't apply to a {task.name} model.")
    return read_options


def source_and_options(
    task: Task, data: Any, options: Mapping[str, Any]
) -> tuple[Any, ReadOptions]:
    """What to read, and how. A click log may also come as `events=`, or as (events, items)."""
    read_options = read_options_for(task, options)
    if "items" in task.reading_options and isinstance(data, tuple) and len(data) == 2:
        return data[0], replace(read_options, items=data[1])
    if read_options.events is not None and data is not None:
        raise OptionError("Give either --data or --events, not both.")
    return (data if read_options.events is None else read_options.events), read_options
