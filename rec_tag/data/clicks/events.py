"""A table of events, one row for each item that a user clicked or was shown, as a click log."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from rec_tag.data.clicks import feedback
from rec_tag.data.clicks.click_log import UNLABELLED, ClickLog
from rec_tag.data.clicks.columns import ITEM_COLUMNS, ClickSchema, read_ids
from rec_tag.data.clicks.ids import NO_ID, require_single_ids, require_users, without_guests
from rec_tag.data.clicks.impressions import ABSENT, as_click_log, impression_numbers
from rec_tag.data.clicks.items import joined_items
from rec_tag.data.clicks.kinds import PLAIN, Kinds, folded
from rec_tag.data.io.lines import Trim
from rec_tag.data.io.table import Table
from rec_tag.data.read_options import Source
from rec_tag.errors import DataError, OptionError
from rec_tag.progress import logger

# To rank, every row keeps its place. A table with no labels then holds clicks only if the model
# learned from clicks alone. To count, the events need no table of items, and may be none.
type Purpose = Literal["train", "score", "rank", "rank clicks", "count"]

MAX_UNKNOWN_SHARE = 0.1
_YEAR_1900 = -2_208_988_800


def read_events(
    source: Source,
    items: pd.DataFrame | None,
    schema: ClickSchema,
    purpose: Purpose,
    trim: Trim | None,
) -> ClickLog:
    """With no `items`, they come from the table's own columns or, to count, from its ids."""
    table, columns = schema.read(source, "events", trim)
    if not len(table) and purpose != "count":
        raise DataError(f"{table.name} holds no events.")
    require_single_ids(table, columns)
    reader = EventColumns(table, columns, schema, purpose)
    item_codes, item_ids = read_ids(table, columns["item"])
    labels, no_item = reader.labels(), (item_ids == "")[item_codes]
    reader.require("item", no_item & (labels != feedback.LEFT_OUT))  # A login has none.
    if items is None and purpose == "count":
        items = pd.DataFrame(dict.fromkeys(("item", "title"), item_ids[item_ids != ""]))
    elif items is None:
        items = joined_items(table.without(no_item), columns, schema)

    users, user_ids = reader.numbered("user")
    if purpose == "train":
        require_users(table, columns, users, is_confirmed="user" in schema.given)
    users = without_guests(users, user_ids, item_codes, labels == 1)
    ids, impression_ids = reader.numbered("impression")
    times = reader.times()
    events = pd.DataFrame(
        {
            "user": users,
            "item": pd.Index(items["item"]).get_indexer(item_ids).astype(np.int32)[item_codes],
            "time": times,
            "clicked": labels,
            **reader.kinds(labels),
            "id": ids,
            "impression": impression_numbers(users, times, ids),
        },
        copy=False,
    )
    if (left_out := events["clicked"] == feedback.LEFT_OUT).any():
        events = events[~left_out]
    if not len(events) and purpose != "count":
        raise DataError(f"{table.name} holds no events of the kinds that --clicks names.")
    events = reader.without_unknown_items(events, items)

    # The table's cells are most of the memory, and only its line numbers are still needed.
    rows, table = len(table), replace(table, frame=pd.DataFrame())
    del reader, labels, users, ids, times, item_codes
    pa.default_memory_pool().release_unused()
    seen = schema.options.seen or "exclude"
    keep_repeats = purpose.startswith("rank") or seen != "exclude"
    clicks = as_click_log(
        events, items, user_ids, impression_ids, table.name, table.where, keep_repeats
    )
    return replace(clicks, logged=replace(clicks.logged, rows=rows))


@dataclass(frozen=True)
class EventColumns:
    """The columns of one table of events, each as a checked array."""

    table: Table
    columns: Mapping[str, str]
    schema: ClickSchema
    purpose: Purpose

    def require(self, what: str, missing: np.ndarray) -> None:
        if missing.any():
            place = self.table.where(int(missing.argmax()))
            raise DataError(f"{place} has no {what}. Add it, or delete the row.")

    def numbered(self, name: str) -> tuple[np.ndarray, pd.Index]:
        """Each row's position among the ids in a column, or ABSENT; and those ids."""
        if name not in self.columns:
            return np.full(len(self.table), ABSENT, np.int32), pd.Index([], "str")
        codes, ids = read_ids(self.table, self.columns[name])
        codes[ids.str.lower().isin(NO_ID)[codes]] = ABSENT
        return codes, ids

    def times(self) -> np.ndarray:
        table, column = self.table, self.columns["time"]
        times = self.schema.times(table, column)
        self.require("time", np.isnan(times))
        if self.purpose == "train" and len(times) > 1 and times.min() == times.max():
            raise DataError(
                f"Every row of {table.name} has the same time in column {column}, "
                f"{table.frame[column].iloc[0]}, so no user has a history and nothing can be held "
                "out. Export each event's own time, or name its column with --columns time=NAME."
            )
        self.require("real time, but a placeholder from before 1900", times < _YEAR_1900)
        return times

    def labels(self) -> np.ndarray:
        table, column = self.table, self.columns.get("clicked")
        options = self.schema.options_for(column)
        if column:
            labels = feedback.read_feedback(table, column, options)
            if options.clicks and self.purpose == "train":
                feedback.require_named_kinds(table, column, options)
            return labels
        if feedback.names_kinds(options):
            raise OptionError(
                f"--clicks and the like name kinds of event, so say which column of "
                f"{table.name} holds them: --columns clicked=NAME. It has "
                f"{', '.join(table.frame.columns)}."
            )
        if self.schema.names.get("clicked") != "":
            of_items = filter(None, map(table.find, [*ITEM_COLUMNS, *options.attributes]))
            used = [*self.columns.values(), *self.schema.names.values(), *of_items]
            feedback.require_no_feedback(table, used, [self.columns["user"], self.columns["item"]])
            if self.purpose == "rank":
                logger.warning(
                    f"{table.name} has no column 'clicked', so no user has a history. Add it, with "
                    "1 for earlier clicks and empty cells for the rows to rank."
                )
                return np.full(len(table), UNLABELLED, np.int8)
        return np.ones(len(table), np.int8)

    def kinds(self, labels: np.ndarray) -> dict[str, np.ndarray]:
        """Each row's `kind`, as the model numbers it, and whether it is a `goal`."""
        column = self.columns.get("clicked")
        options = self.schema.options_for(column)
        if not column or not options.clicks:
            return {"kind": np.full(len(labels), PLAIN, np.int8), "goal": labels == 1}
        known = Kinds(options.clicks, options.dislikes)
        if not self.schema.is_training:
            known = Kinds.remembered(self.schema.remembered)._replace(dislikes=options.dislikes)
        codes, names = read_ids(self.table, column)
        names = names.str.lower()
        return {
            "kind": names.map(known.numbers).fillna(PLAIN).to_numpy(np.int8)[codes],
            "goal": names.isin(folded(options.goal or options.clicks))[codes],
        }

    def without_unknown_items(self, events: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
        """A click on a deleted item can be skipped, but a ranking must not lose a candidate."""
        unknown, clicked = events["item"] == ABSENT, events["clicked"]
        if not unknown.any():
            return events
        skip = self.schema.options.unknown_items == "skip"
        needed = clicked == UNLABELLED if skip else clicked.isin([0, UNLABELLED])
        if not self.purpose.startswith("rank"):  # An impression with no click is not measured.
            needed &= events["impression"].isin(events["impression"][clicked == 1])
        ranked = unknown & events["impression"].isin(events["impression"][needed])
        share = (unknown & (clicked == 1)).sum() / max((clicked == 1).sum(), 1)
        too_many = self.purpose == "train" and not skip and share > MAX_UNKNOWN_SHARE
        if too_many or ranked.any() or unknown.all():
            row = (ranked if ranked.any() else unknown).idxmax()
            item = self.table.strings(self.columns["item"])[row]
            # The listed id that it starts with is often the same one, without a suffix.
            ids = items["item"]
            listed = max(filter(item.startswith, ids), key=len, default=ids.iloc[0])
            extent = f"{share:.0%} of the clicks are on such items. " if share else ""
            can_skip = not skip and not unknown.all() and clicked[row] != UNLABELLED
            skipping = ", or leave those events out with --unknown-items skip" if can_skip else ""
            raise DataError(
                f"{self.table.where(row)}: the item {item[:200]!r} is not in the table of items, "
                f"which has ids such as {listed[:200]!r}. {extent}Make the ids match, or add the "
                f"items{skipping}."
            )
        logger.info(f"Skipped {unknown.sum():,} events on items that aren't in the table of items.")
        return events[~unknown]
