"""MIND's `behaviors.tsv`: id, user, time, history and candidates, separated by tabs."""

from array import array
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from rec_tag.data.clicks.click_log import MAX_CANDIDATES, UNLABELLED, ClickLog
from rec_tag.data.clicks.interactions import Histories, Interactions
from rec_tag.data.clicks.kinds import PLAIN
from rec_tag.data.clicks.logged import LoggedClicks
from rec_tag.data.clicks.ragged import RaggedArray
from rec_tag.data.clicks.tab_rows import tab_rows
from rec_tag.data.io.lines import Trim
from rec_tag.data.io.locations import Location
from rec_tag.data.io.table import Row, Table
from rec_tag.data.io.times import parse_times
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError
from rec_tag.progress import logger, track

MIND_TIME = "%m/%d/%Y %I:%M:%S %p"


def read_behaviors(
    path: Location,
    items: pd.DataFrame,
    read_options: ReadOptions,
    most: int | None,
    trim: Trim | None,
) -> Iterator[ClickLog]:
    """The file in parts of at `most` so many impressions, or else in one."""
    rows, count, skipped = _impressions(path, read_options, trim), 0, 0
    while True:
        parsed = _Behaviors(path, items)
        for number, cells in islice(rows, most):
            parsed.add(number, *cells)
        if not parsed.lines:
            break
        count, skipped = count + len(parsed.lines), skipped + parsed.skipped
        yield _as_log(parsed, items, read_options)
    if not count:
        raise DataError(f"{path} holds no impressions.")
    if skipped:
        logger.info(f"Skipped {skipped:,} history ids that have no title in the news file.")


def _impressions(path: Location, read_options: ReadOptions, trim: Trim | None) -> Iterator[Row]:
    rows = tab_rows(path, read_options.encoding, trim)
    for number, cells in track(rows, f"Reading {path.name}"):
        if len(cells) < 5 or any(cell.strip() for cell in cells[5:]):
            raise DataError(
                f"{path}, line {number} has {len(cells)} columns, not 5. MIND's behaviors are "
                "id, user, time, history and candidates, separated by tabs."
            )
        if "time" not in cells[2].lower():  # Or else it is a header.
            yield number, cells[:5]


def _as_log(parsed: _Behaviors, items: pd.DataFrame, read_options: ReadOptions) -> ClickLog:
    starts, stops = np.array(parsed.spans, np.int64).reshape(-1, 2).T
    history = RaggedArray(np.frombuffer(parsed.clicks, np.int32), starts, stops)
    candidates = RaggedArray.of_lengths(np.frombuffer(parsed.candidates, np.int32), parsed.lengths)
    clicked = RaggedArray.of_lengths(np.frombuffer(parsed.labels, np.int8), parsed.lengths)
    users, times = np.array(parsed.users, object), _times(parsed, read_options)

    places = np.flatnonzero(clicked.values == 1)
    owners, (numbers, names) = np.searchsorted(clicked.stops, places, "right"), pd.factorize(users)
    events = pd.DataFrame(
        {"user": numbers[owners], "item": candidates.values[places], "time": times[owners]}
    )
    ids = pd.Categorical.from_codes(events["item"], pd.Index(items["item"]))
    return ClickLog(
        items=items,
        ids=np.array(parsed.ids, object),
        users=users,
        times=times,
        history=history,
        candidates=candidates,
        clicked=clicked,
        source=str(parsed.path),
        interactions=Interactions.of(
            events.assign(kind=PLAIN, goal=True), names, Histories.plain(history.take(owners))
        ),
        logged=LoggedClicks(ids, times[owners], places, sum(parsed.lengths)),
    )


class _Behaviors:
    """The lines read so far, in compact arrays: a large log has 100 million ids."""

    def __init__(self, path: Location, items: pd.DataFrame) -> None:
        self.path = path
        self.rows = {item: row for row, item in enumerate(items["item"].tolist())}
        self.titled = {item: self.rows[item] for item in items["item"][items["title"] != ""]}
        self.lines: list[int] = []
        self.ids: list[str] = []
        self.users: list[str] = []
        self.times: list[str] = []
        self.lengths: list[int] = []
        self.clicks, self.spans = array("i"), array("q")
        self.candidates, self.labels = array("i"), array("b")
        self.skipped = 0
        self._histories: dict[tuple[str, str], tuple[int, int, int]] = {}

    def add(self, line: int, id: str, user: str, time: str, history: str, shown: str) -> None:
        self.lines.append(line)
        self.ids.append(id.strip())
        self.users.append(user.strip() or f"line {line}")  # It has a history all the same.
        self.times.append(time.strip())
        self._add_history(user, history)
        self._add_candidates(line, shown.split())

    def _add_history(self, user: str, history: str) -> None:
        # A user's history is repeated with each of their impressions, and stored once.
        if (user, history) not in self._histories:
            ids, start = history.split(), len(self.clicks)
            self.clicks.extend([self.titled[item] for item in ids if item in self.titled])
            stop = len(self.clicks)
            self._histories[user, history] = (start, stop, len(ids) - (stop - start))
        start, stop, skipped = self._histories[user, history]
        self.spans.extend((start, stop))
        self.skipped += skipped

    def _add_candidates(self, line: int, shown: list[str]) -> None:
        where = f"{self.path}, line {line}"
        if not 0 < len(shown) <= MAX_CANDIDATES:
            raise DataError(
                f"{where} has {len(shown):,} candidates. It needs at least 1, and the limit is "
                f"{MAX_CANDIDATES:,}."
            )
        if all(entry.endswith(("-0", "-1")) and entry[:-2] in self.rows for entry in shown):
            self.candidates.extend([self.rows[entry[:-2]] for entry in shown])
            self.labels.extend([entry[-1] == "1" for entry in shown])
        elif all(entry in self.rows for entry in shown):
            self.candidates.extend([self.rows[entry] for entry in shown])
            self.labels.extend([UNLABELLED] * len(shown))
        else:
            raise DataError(f"{where}: {self._fault(shown)}")
        self.lengths.append(len(shown))

    def _fault(self, shown: list[str]) -> str:
        for entry in shown:
            item, _, label = entry.rpartition("-")
            if entry in self.rows or (item in self.rows and label in ("0", "1")):
                continue
            if item in self.rows:
                return f"the candidate {entry} should end in -1 (clicked) or -0 (not clicked)."
            missing = item if label in ("0", "1") else entry
            return f"the candidate {missing[:60]} is not in the news file. Add it there."
        return "only some candidates have a label. Label all of them with -1 or -0, or none."


def _times(parsed: _Behaviors, read_options: ReadOptions) -> np.ndarray:
    table = Table(pd.DataFrame({"time": parsed.times}), str(parsed.path), np.array(parsed.lines))
    as_mind = pd.to_datetime(table.frame["time"].iloc[:100], format=MIND_TIME, errors="coerce")
    order = read_options.date_order or ("month-first" if as_mind.notna().mean() > 0.5 else None)
    times = parse_times(table, "time", order, read_options.time_format)
    if len(blank := np.flatnonzero(np.isnan(times))):
        raise DataError(f"{table.where(blank[0])} has no time. Add one, or delete the line.")
    return times
