"""Click data from whatever `--data`, `--events` and `--items` point to."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rec_tag.data.clicks import attributes
from rec_tag.data.clicks.availability import has_titles
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.columns import EVENT_COLUMNS, ClickSchema, plain_ids
from rec_tag.data.clicks.downloads import DOWNLOADS
from rec_tag.data.clicks.events import Purpose, read_events
from rec_tag.data.clicks.items import read_items
from rec_tag.data.clicks.mind import read_behaviors
from rec_tag.data.clicks.stored import read_store
from rec_tag.data.io import limits, locations
from rec_tag.data.io.cells import cell_text
from rec_tag.data.io.formats import is_table, read_table
from rec_tag.data.io.header import ExpectedNames
from rec_tag.data.io.lines import Trim
from rec_tag.data.io.locations import Location
from rec_tag.data.io.table import Table
from rec_tag.data.io.times import parse_times
from rec_tag.data.read_options import DateOrder, ReadOptions, Source
from rec_tag.errors import DataError, OptionError
from rec_tag.progress import logger
from rec_tag.store.address import is_store

FORMATS = "behaviors.tsv and news.tsv, or events and items as .csv, .jsonl, .parquet or .xlsx"


def read_clicks(
    source: Source, read_options: ReadOptions, remembered: Mapping[str, str] | None
) -> ClickLog:
    """`remembered` is the `columns` of the log that a model learned from; None to train one."""
    [clicks] = _logs(source, read_options, remembered, "train" if remembered is None else "score")
    logger.info(
        f"Read {len(clicks):,} impressions with {np.sum(clicks.clicked.values == 1):,} clicks "
        f"from {clicks.source}, and {len(clicks.items):,} items."
    )
    return replace(clicks, scored_after=_since(read_options))


def read_events_alone(
    source: Source,
    read_options: ReadOptions,
    remembered: Mapping[str, str],
    trim: Trim | None = None,
) -> ClickLog:
    """For a model that has its own catalogue. A table needs no items, and may have no rows."""
    if is_store(source):
        return read_store(source, ClickSchema.of(read_options, remembered), None, "count")[0]
    events = _locate_events(source)
    if _is_mind(events):
        [clicks] = _logs(events, read_options, remembered, "score", trim)
        return clicks
    return read_events(events, None, ClickSchema.of(read_options, remembered), "count", trim)


def stream_clicks(
    source: Source, read_options: ReadOptions, remembered: Mapping[str, str], only_clicks: bool
) -> Iterator[ClickLog]:
    """In parts over one table of items. Events are read whole: any of them may be history.

    If the model learned from `only_clicks`, so are rows with no label.
    """
    since, size, found = _since(read_options), limits.PART_ROWS, False
    for clicks in _logs(source, read_options, remembered, "rank clicks" if only_clicks else "rank"):
        later = np.flatnonzero(clicks.times > since)
        for start in range(0, len(later), size):
            found = True
            yield clicks.take(later[start : start + size])
    if not found:
        raise DataError(f"{clicks.source} has no events after --since {read_options.since}.")


def locate_tables(source: Source, read_options: ReadOptions) -> tuple[Any, Any]:
    """A log's table of events, and its table of items or None."""
    if is_store(source) or _is_mind(events := _locate_events(source)):
        raise DataError(f"{source} is not a table of events. Give one with user, item and time.")
    return events, _locate_items(events, read_options)


def read_user_ids(
    source: Source | Iterable[Any], read_options: ReadOptions, remembered: Mapping[str, str]
) -> list[str]:
    """The different ids in a list, in a table's user column, or in a file with one on each line."""
    if locations.is_path(source) or is_table(source):
        given = ClickSchema.of(read_options, remembered).names.get("user")
        names = [*filter(None, [given]), "user", *EVENT_COLUMNS["user"], "id"]
        options = ReadOptions(encoding=read_options.encoding)
        table = read_table(source, ExpectedNames(names, names), options, "the table of users")
        if not (column := table.find(*names)) and table.frame.shape[1] != 1:
            raise DataError(f"{table.name} has no column 'user'. Give one, or one id on each line.")
        typed = table.strings(column or table.frame.columns[0]).tolist()
        if not column and table.unit == "line":  # What was taken for its header is the first id.
            typed.insert(0, table.frame.columns[0])
    else:
        typed = list(map(cell_text, source))  # type: ignore[arg-type]
    return [id for id in plain_ids(pd.Series(typed, dtype="str")).unique() if id]


def read_time(value: object, flag: str, date_order: DateOrder = None) -> float:
    """The value of an option such as --since, in epoch seconds."""
    option = Table(pd.DataFrame({"time": [value]}), flag, np.ones(1, int), "value")
    try:
        [seconds] = parse_times(option, "time", date_order)
    except DataError:
        seconds = np.nan
    if np.isnan(seconds):
        raise OptionError(f"{flag} can't be {value!r}. Write a time such as 2024-01-31T09:30:00.")
    return float(seconds)


def _since(read_options: ReadOptions) -> float:
    if read_options.since is None:
        return -np.inf
    return read_time(read_options.since, "--since", read_options.date_order)


def _logs(
    source: Source,
    options: ReadOptions,
    remembered: Mapping[str, str] | None,
    purpose: Purpose,
    trim: Trim | None = None,
) -> Iterable[ClickLog]:
    """One log or, for MIND's impressions to rank, one for each part of the file."""
    if not is_store(source):
        events = _locate_events(source)
        options = replace(options, items=_locate_items(events, options))
    items = None if options.items is None else read_items(options, remembered)
    schema = ClickSchema.of(options, remembered)
    if is_store(source):
        clicks, schema = read_store(source, schema, items, purpose)
        names = {"clicked": "kind"} if schema.options.clicks else {}
        return [_with_settings(clicks, replace(schema, given=names))]
    if not _is_mind(events):
        return [_with_settings(read_events(events, items, schema, purpose, trim), schema)]
    if items is None:
        raise DataError(f"{events} has no news.tsv beside it. Put it there, or give --items.")
    size = limits.PART_ROWS if purpose.startswith("rank") else None
    parts = read_behaviors(events, items, options, size, trim)
    return (_with_settings(part, schema) for part in parts)


def _with_settings(clicks: ClickLog, schema: ClickSchema) -> ClickLog:
    """With what a model of this log has to remember, to read others alike."""
    columns = schema.to_remember()
    if schema.is_training:
        columns[attributes.REMEMBERED] = json.dumps(clicks.items.attrs["attributes"])
        columns |= {} if has_titles(clicks.items) else {"title": ""}
    return replace(clicks, columns=columns, seen=schema.options.seen or "exclude")


def _is_mind(events: Any) -> bool:
    return locations.is_path(events) and events.name.lower().startswith("behaviors.tsv")


def _locate_events(source: Source) -> Any:
    """A Location, or else the table itself."""
    if is_table(source):
        return source
    if not locations.is_path(source):
        raise OptionError(f"Click data is a path or a DataFrame, not a {type(source).__name__}.")
    if str(source) == locations.STANDARD_STREAM:
        raise OptionError("Click data can't come from standard input. Give a file or a folder.")
    path = locations.locate(source)
    if not path.exists() and not locations.is_pattern(path):
        raise DataError(
            f"{path} does not exist. Give a folder with {FORMATS}; "
            f"or the name of a download: {', '.join(DOWNLOADS)}."
        )
    if not path.is_dir():
        return path
    if events := _only_table(path, "behaviors", "events"):
        return events
    if locations.data_files(path):
        return path
    inner = [each for each in locations.entries(path) if (each / "behaviors.tsv").exists()]
    hint = f" Did you mean {inner[-1]}?" if inner else ""
    raise DataError(f"{path} has no click log. It should hold {FORMATS}.{hint}")


def _locate_items(events: Any, options: ReadOptions) -> Any:
    if options.items is not None or not locations.is_path(events):
        return options.items
    return events if options.items_sheet else _items_beside(events)


def _items_beside(events: Location) -> Location | None:
    folder = next(each for each in events.parents if not locations.is_pattern(each))
    found = _only_table(folder, "news", "items")
    if found is None and folder.stem.lower() == "events":  # Some of the parts of that table.
        return _only_table(folder.parent, "news", "items")
    return found


def _only_table(folder: Location, mind_name: str, table_name: str) -> Location | None:
    """The file with either name, or the folder of its parts."""
    names = (f"{mind_name}.tsv", *(table_name + suffix for suffix in locations.TABLE_SUFFIXES))
    packed = {name + ending for name in names for ending in ("", *locations.COMPRESSIONS)}
    found = [
        path
        for path in (locations.entries(folder) if folder.is_dir() else ())
        if path.name.lower() in packed
        or (path.name.lower() == table_name and path.is_dir() and locations.data_files(path))
    ]
    if len(found) > 1:
        raise DataError(
            f"{folder} holds both {found[0].name} and {found[1].name}. "
            f"Keep one, or choose with --{table_name}."
        )
    return found[0] if found else None
