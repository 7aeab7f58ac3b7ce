"""Click data from whatever `--data`, `--events` and `--items` point to."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from rec_tag.data import limits
from rec_tag.data.clicks.columns import ColumnNames
from rec_tag.data.clicks.downloads import DOWNLOADS
from rec_tag.data.clicks.events import read_events
from rec_tag.data.clicks.items import read_items
from rec_tag.data.clicks.liveness import with_recent_items
from rec_tag.data.clicks.log import UNLABELLED, ClickLog
from rec_tag.data.clicks.mind import read_behaviors
from rec_tag.data.reading import Reading, Source
from rec_tag.data.tables import Table
from rec_tag.data.times import parse_times
from rec_tag.errors import DataError, OptionError
from rec_tag.progress import log

FORMATS = "behaviors.tsv and news.tsv, or events and items as .csv, .tsv, .jsonl or .parquet"
SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".pq")


def read_clicks(source: Source, reading: Reading, remembered: Mapping[str, str]) -> ClickLog:
    events, items = _events_and_items(source, reading, remembered)
    if isinstance(events, Path) and _is_mind(events):
        [clicks] = read_behaviors(events, items, reading)
    else:
        clicks = read_events(events, items, ColumnNames.of(reading, remembered), reading)
    log.info(
        f"Read {len(clicks):,} impressions with {clicks.count(1).sum():,} clicks "
        f"from {clicks.source}, and {len(items):,} items."
    )
    return with_recent_items(replace(clicks, scored_after=_since(reading)))


def stream_clicks(
    source: Source, reading: Reading, remembered: Mapping[str, str], only_clicks: bool
) -> Iterator[ClickLog]:
    """In parts over one table of items. Events are read whole: any of them may be history.

    If the model learned from `only_clicks`, so are rows with no label.
    """
    events, items = _events_and_items(source, reading, remembered)
    since, size, found = _since(reading), limits.PART_ROWS, False
    if isinstance(events, Path) and _is_mind(events):
        logs = read_behaviors(events, items, reading, size)
    else:
        names = ColumnNames.of(reading, remembered)
        logs = iter([read_events(events, items, names, reading, 1 if only_clicks else UNLABELLED)])
    for clicks in logs:
        later = np.flatnonzero(clicks.times > since)
        for start in range(0, len(later), size):
            found = True
            yield clicks.take(later[start : start + size])
    if not found:
        raise DataError(f"{clicks.source} has no events after --since {reading.since}.")


def _since(reading: Reading) -> float:
    if reading.since is None:
        return -np.inf
    option = Table(pd.DataFrame({"--since": [reading.since]}), "--since", np.ones(1, int), "value")
    return parse_times(option, "--since", reading.date_order)[0]


def _events_and_items(
    source: Source, reading: Reading, remembered: Mapping[str, str]
) -> tuple[Path | pd.DataFrame, pd.DataFrame]:
    events, items = _locate(source, reading.items)
    return events, read_items(replace(reading, items=items), remembered)


def _is_mind(events: Path) -> bool:
    return events.name.lower().startswith("behaviors.tsv")


def _locate(source: Source, items: Source | None) -> tuple[Path | pd.DataFrame, Source]:
    if isinstance(source, pd.DataFrame):
        if items is None:
            raise OptionError("A DataFrame of events needs its items too: add items=...")
        return source, items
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
    if items is None:
        items = _only_file(folder, "news", "items")
    if items is None:
        raise DataError(
            f"{folder} has no news.tsv or items file to go with {events.name}. "
            "Put one there, or name it with --items."
        )
    return events, items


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
