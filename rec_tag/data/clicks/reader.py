"""Click data from whatever `--data`, `--events` and `--items` point to."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from rec_tag.data.clicks.click_log import UNLABELLED, ClickLog
from rec_tag.data.clicks.columns import ColumnNames
from rec_tag.data.clicks.downloads import DOWNLOADS
from rec_tag.data.clicks.events import read_events
from rec_tag.data.clicks.items import read_items
from rec_tag.data.clicks.mind import read_behaviors
from rec_tag.data.io import limits
from rec_tag.data.io.tables import Table
from rec_tag.data.io.times import DateOrder, parse_times
from rec_tag.data.read_options import ReadOptions, Source
from rec_tag.errors import DataError, OptionError
from rec_tag.progress import logger

FORMATS = "behaviors.tsv and news.tsv, or events and items as .csv, .tsv, .jsonl or .parquet"
SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".pq")


def read_clicks(
    source: Source, read_options: ReadOptions, remembered: Mapping[str, str]
) -> ClickLog:
    events, items = _events_and_items(source, read_options, remembered)
    if isinstance(events, Path) and _is_mind(events):
        [clicks] = read_behaviors(events, items, read_options)
    else:
        clicks = read_events(events, items, ColumnNames.of(read_options, remembered), read_options)
    logger.info(
        f"Read {len(clicks):,} impressions with {clicks.count(1).sum():,} clicks "
        f"from {clicks.source}, and {len(items):,} items."
    )
    return replace(clicks, scored_after=_since(read_options))


def read_events_alone(
    source: Source, read_options: ReadOptions, remembered: Mapping[str, str]
) -> ClickLog:
    """For a model that has its own catalogue: a table of events needs no table of items."""
    events = _locate_events(source)
    if isinstance(events, Path) and _is_mind(events):
        return read_clicks(events, read_options, remembered)
    return read_events(events, None, ColumnNames.of(read_options, remembered), read_options)


def stream_clicks(
    source: Source, read_options: ReadOptions, remembered: Mapping[str, str], only_clicks: bool
) -> Iterator[ClickLog]:
    """In parts over one table of items. Events are read whole: any of them may be history.

    If the model learned from `only_clicks`, so are rows with no label.
    """
    events, items = _events_and_items(source, read_options, remembered)
    since, size, found = _since(read_options), limits.PART_ROWS, False
    if isinstance(events, Path) and _is_mind(events):
        logs = read_behaviors(events, items, read_options, size)
    else:
        names = ColumnNames.of(read_options, remembered)
        logs = iter(
            [read_events(events, items, names, read_options, 1 if only_clicks else UNLABELLED)]
        )
    for clicks in logs:
        later = np.flatnonzero(clicks.times > since)
        for start in range(0, len(later), size):
            found = True
            yield clicks.take(later[start : start + size])
    if not found:
        raise DataError(f"{clicks.source} has no events after --since {read_options.since}.")


def read_time(value: object, flag: str, date_order: DateOrder = None) -> float:
    """The value of an option such as --since, in epoch seconds."""
    option = Table(pd.DataFrame({flag: [value]}), flag, np.ones(1, int), "value")
    return parse_times(option, flag, date_order)[0]


def _since(read_options: ReadOptions) -> float:
    if read_options.since is None:
        return -np.inf
    return read_time(read_options.since, "--since", read_options.date_order)


def _events_and_items(
    source: Source, read_options: ReadOptions, remembered: Mapping[str, str]
) -> tuple[Path | pd.DataFrame, pd.DataFrame]:
    events = _locate_events(source)
    items = _items_beside(events) if read_options.items is None else read_options.items
    return events, read_items(replace(read_options, items=items), remembered)


def _is_mind(events: Path) -> bool:
    return events.name.lower().startswith("behaviors.tsv")


def _locate_events(source: Source) -> Path | pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if not isinstance(source, str) and not hasattr(source, "__fspath__"):
        raise OptionError(f"Click data is a path or a DataFrame, not a {type(source).__name__}.")
    path = Path(source).expanduser()
    if not path.exists():
        raise DataError(
            f"{path} does not exist. Give a folder with {FORMATS}; "
            f"or the name of a download: {', '.join(DOWNLOADS)}."
        )
    folder = path if path.is_dir() else path.parent
    events = _only_file(folder, "behaviors", "events") if path.is_dir() else path
    if events is None:
        inner = [child for child in sorted(folder.glob("*/")) if any(child.glob("behaviors.tsv*"))]
        hint = f" Did you mean {inner[-1]}?" if inner else ""
        raise DataError(f"{folder} has no click log. It should hold {FORMATS}.{hint}")
    return events


def _items_beside(events: Path | pd.DataFrame) -> Path:
    if isinstance(events, pd.DataFrame):
        raise OptionError("A DataFrame of events needs its items too: add items=...")
    if (items := _only_file(events.parent, "news", "items")) is None:
        raise DataError(
            f"{events.parent} has no news.tsv or items file to go with {events.name}. "
            "Put one there, or name it with --items."
        )
    return items


def _only_file(folder: Path, mind_name: str, table_name: str) -> Path | None:
    names = (f"{mind_name}.tsv", *(table_name + suffix for suffix in SUFFIXES))
    packed = {name + ending for name in names for ending in ("", ".gz", ".bz2", ".xz", ".zip")}
    found = sorted(path for path in folder.glob("*") if path.name.lower() in packed)
    if len(found) > 1:
        raise DataError(
            f"{folder} holds both {found[0].name} and {found[1].name}. "
            f"Keep one, or choose with --{table_name}."
        )
    return found[0] if found else None
