"""One user's history as a request has it: strings, each of values joined by tabs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rec_tag.data.clicks.columns import EVENT_COLUMNS, ClickSchema, plain_ids
from rec_tag.data.clicks.feedback import read_feedback
from rec_tag.data.clicks.interactions import NO_TIME, Histories
from rec_tag.data.clicks.kinds import MAX_KINDS, Kinds
from rec_tag.data.io.formats import frame_table
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError
from rec_tag.progress import logger

SEPARATOR = "\t"


class JoinedHistory(NamedTuple):
    """Oldest first. `times` and `kinds` may be empty."""

    items: str
    times: str = ""
    kinds: str = ""


def joined_histories(histories: Histories, ids: np.ndarray, kinds: Kinds) -> list[JoinedHistory]:
    """`ids` are those of the histories' items, and `kinds` has the names of their kinds."""
    names = np.full(MAX_KINDS, "", object)
    for name, number in kinds.numbers.items():
        names[number] = name
    return [
        JoinedHistory(
            SEPARATOR.join(ids[histories.items.values[start:stop]]),
            _joined_times(histories.times[start:stop]),
            SEPARATOR.join(names[histories.kinds[start:stop]]) if kinds.clicks else "",
        )
        for start, stop in zip(histories.items.starts, histories.items.stops, strict=True)
    ]


def read_history(events: Any, remembered: Mapping[str, str], before: float | None) -> JoinedHistory:
    """From a table with `item`, and optionally `time` and `kind`, or the log's names for them."""
    table, schema = frame_table(events, "The history"), ClickSchema.of(ReadOptions(), remembered)
    if not len(table):
        return JoinedHistory("")

    def column(name: str, ours: str) -> str | None:
        return table.find(name, *filter(None, [schema.names.get(ours)]), *EVENT_COLUMNS[ours])

    if not (item := column("item", "item")):
        raise DataError(f"The history has no column 'item', only {', '.join(table.frame)[:300]}.")
    known = Kinds.remembered(remembered).numbers
    if not known and (flags := column("clicked", "clicked")):
        table = table.without(read_feedback(table, flags, ReadOptions()) != 1)
    times = np.full(len(table), NO_TIME)
    if time := column("time", "time"):
        times = schema.times(table, time)
        if np.isnan(times).any():
            raise DataError(f"{table.where(int(np.isnan(times).argmax()))} has no time. Add one.")
        order = np.argsort(times, kind="stable")[: np.sum(times < (before or np.inf))]
        table, times = table.take(order), times[order]

    def joined(name: str) -> pd.Series:
        return plain_ids(pd.Series(table.strings(name), dtype="str")).str.replace(SEPARATOR, " ")

    history = JoinedHistory(SEPARATOR.join(joined(item)), _joined_times(times))
    if not known or not (kind := column("kind", "clicked")):
        return history
    kinds = joined(kind).str.lower()
    if unknown := set(kinds) - {"", *known}:
        logger.warning(
            f"The history's events of the kind {' or '.join(sorted(unknown))[:200]} are skipped. "
            f"The model knows {', '.join(known)}."
        )
    return history._replace(kinds=SEPARATOR.join(kinds))


def _joined_times(times: np.ndarray) -> str:
    return SEPARATOR.join(map(repr, times.tolist())) if times.any() else ""
