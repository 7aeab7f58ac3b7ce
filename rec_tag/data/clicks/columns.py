"""Which of a user's columns is which, and what a model remembers of how its log was read."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from rec_tag.data.clicks.attributes import remembered_attributes
from rec_tag.data.io.cells import fields_hint, fold_name
from rec_tag.data.io.fields import nested_names, row_for_each
from rec_tag.data.io.formats import read_table
from rec_tag.data.io.header import ExpectedNames
from rec_tag.data.io.lines import Trim
from rec_tag.data.io.table import Table
from rec_tag.data.io.times import parse_times
from rec_tag.data.read_options import ReadOptions, Source
from rec_tag.errors import DataError, OptionError
from rec_tag.options import flag, suggest

# Each of our columns, and the other names that it usually has.
EVENT_COLUMNS = {
    "user": ("user_id", "userid"),
    "item": ("item_id", "itemid"),
    "time": ("timestamp", "time_stamp", "event_time", "event_timestamp"),
    "clicked": ("click",),
    "impression": ("impression_id",),
}
ITEM_COLUMNS = {
    "item": ("item_id", "itemid", "id"),
    "title": (),
    "category": (),
    "subcategory": (),
    "abstract": (),
    "published": ("published_at",),
    "expires": ("expires_at",),
}
REQUIRED = ("user", "item", "time")
# Options that a model remembers. Giving one of a group replaces the whole group.
_REMEMBERED = (
    *(("clicks", "non_clicks"), ("dislikes",), ("goal",)),
    *(("seen",), ("date_order", "time_format")),
)


@dataclass(frozen=True)
class ClickSchema:
    """What the options say and, behind that, what the trained model remembers.

    `items.item` names the id in the table of items, where the events call it something else.
    """

    given: Mapping[str, str]
    remembered: Mapping[str, str]
    options: ReadOptions
    is_training: bool

    @classmethod
    def of(cls, options: ReadOptions, remembered: Mapping[str, str] | None) -> Self:
        given, is_training, remembered = options.columns or {}, remembered is None, remembered or {}
        if isinstance(given, str):
            pairs = [part.partition("=") for part in given.split(",") if part.strip()]
            if not all(equals for _, equals, _ in pairs):
                raise OptionError(f"Can't read --columns {given}. Write it as user=uid,time=ts.")
            given = {ours.strip().lower(): theirs.strip() for ours, _, theirs in pairs}
        known = {*EVENT_COLUMNS, *ITEM_COLUMNS, "items.item"}
        for ours in given.keys() - known:
            raise OptionError(f"--columns has no name {ours!r}. {suggest(ours, known)}")
        for group in _REMEMBERED:
            if not any(getattr(options, name) for name in group):
                stored = {name: json.loads(remembered.get(flag(name), "null")) for name in group}
                options = replace(options, **{name: each for name, each in stored.items() if each})
        return cls(given, remembered, options, is_training)

    @property
    def names(self) -> dict[str, str]:
        """Our names of columns to the user's."""
        names = {**self.remembered, **self.given}
        return {ours: theirs for ours, theirs in names.items() if not ours.startswith("--")}

    def to_remember(self) -> dict[str, str]:
        values = {flag(name): getattr(self.options, name) for each in _REMEMBERED for name in each}
        given = {key: json.dumps(value) for key, value in values.items() if value}
        return {**self.remembered, **self.names, **given}

    def read(
        self, source: Source, kind: str, trim: Trim | None = None
    ) -> tuple[Table, dict[str, str]]:
        """The table of `kind` events or items, and the real name of each column that it has."""
        options = self.options
        if kind == "items":
            options = replace(options, header=options.items_header, sheet=options.items_sheet)
        names = [name for each in self._choices(kind).values() for name in each]
        # A table of events may hold the items too.
        others = [*self.names.values(), *options.attributes]
        others += dict(remembered_attributes(self.remembered))
        expected = ExpectedNames([*names, *(name for name in others if "." in name)])
        try:
            table = read_table(source, expected, options, f"the {kind} table", trim)
            columns = self.find(table, kind)
            return row_for_each(table, columns["item"]), columns
        except DataError as error:
            if kind == "events":
                raise
            raise DataError(re.sub("--(header|sheet)", r"--items-\1", str(error))) from None

    def find(self, table: Table, kind: str) -> dict[str, str]:
        choices = self._choices(kind)
        found = {ours: real for ours in choices if (real := table.find(*choices[ours]))}
        for ours in choices:
            # A table without titles changes only the columns that it has.
            named = self.given if kind == "items" and "title" not in found else self.names
            if ours in found or not (ours in REQUIRED or (named.get(ours) and choices[ours])):
                continue
            key = "items.item" if (kind, ours) == ("items", "item") else ours
            remedy = ""
            if ours not in REQUIRED and ours not in self.given:
                remedy = f" The model learned from it: to do without, add --columns {key}="
            elif not found:
                remedy = (
                    " If those are values, the file has no header: name its columns with --header "
                    "and, if they are split wrongly, give --delimiter."
                )
            raise DataError(
                f"{table.name} has no column {self.names.get(ours) or ours!r}, only "
                f"{', '.join(table.frame.columns)[:300]}. Name it with --columns {key}=NAME."
                + (fields_hint(nested_names(table)) or remedy)
            )
        table.require_values(found.values())
        return found

    def options_for(self, column: str | None) -> ReadOptions:
        """For the column of kinds. The kinds that a model remembers are of one column only."""
        as_remembered = json.dumps(self.options.clicks) == self.remembered.get("--clicks")
        named = column and fold_name(column) == fold_name(self.names.get("clicked", column))
        if as_remembered and not named:
            return replace(self.options, clicks=(), non_clicks=(), dislikes=(), goal=())
        return self.options

    def times(self, table: Table, column: str) -> np.ndarray:
        return parse_times(table, column, self.options.date_order, self.options.time_format)

    def _choices(self, kind: str) -> dict[str, list[str]]:
        """The names that each of our columns may have, best first."""
        choices: dict[str, list[str]] = {}
        for ours, others in (EVENT_COLUMNS if kind == "events" else ITEM_COLUMNS).items():
            # The id is in both tables, and its name may have been meant for just one of them.
            if ours == "title" and self.remembered.get(ours) == "":
                choices[ours] = []  # A model that learned without titles can't read them.
            elif ours in self.given and ours != "item":
                choices[ours] = [self.given[ours]] if self.given[ours] else []
            else:
                chosen = (self.names.get(f"{kind}.{ours}"), self.names.get(ours))
                choices[ours] = [*filter(None, chosen), ours, *others]
        return choices


def read_ids(table: Table, column: str) -> tuple[np.ndarray, pd.Index]:
    """Each row's position among the column's different ids, and those ids."""
    codes, typed = table.distinct(column)
    merged, ids = pd.factorize(plain_ids(typed))
    return merged.astype(np.int32)[codes], ids


def plain_ids(typed: pd.Series) -> pd.Series:
    """Without outer spaces. pandas writes the id 45 as 45.0 once its column has a gap."""
    return typed.str.strip().str.replace(r"^(-?[0-9]+)\.0+$", r"\1", regex=True)
