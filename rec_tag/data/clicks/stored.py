"""A store's rows as a click log and a table of items.

A store has our names for its columns, so those that a model remembers don't apply to it.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from rec_tag import store
from rec_tag.data.clicks import attributes
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.columns import ClickSchema
from rec_tag.data.clicks.feedback import DISLIKED, LEFT_OUT, named_kinds
from rec_tag.data.clicks.impressions import ABSENT, as_click_log, impression_numbers
from rec_tag.data.clicks.items import read_items
from rec_tag.data.clicks.kinds import PLAIN, Kinds, folded
from rec_tag.data.io.times import SECONDS
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError
from rec_tag.progress import logger
from rec_tag.store.rows import Item, Settings

KIND_OPTIONS = ("clicks", "non_clicks", "dislikes", "goal")
TIME_FIELDS = ("published", "expires")


class Meanings(NamedTuple):
    """What each kind of event is to one model. An event with no kind is a click."""

    labels: Mapping[str, int]  # As `read_feedback` gives them. With none, every kind is a click.
    numbers: Mapping[str, int]  # As `Kinds` has them.
    goal: list[str]

    @classmethod
    def of(cls, schema: ClickSchema, settings: Settings) -> Self:
        """A model that knows no kinds takes the store's word for which of them are clicks."""
        options = schema.options
        if not any(getattr(options, name) for name in KIND_OPTIONS):
            options = ReadOptions(**{name: settings.get(name, ()) for name in KIND_OPTIONS[:2]})
            return cls(named_kinds(options) | {"": 1} if options.clicks else {}, {}, [])
        known = Kinds(options.clicks, options.dislikes)
        if not schema.is_training:
            known = Kinds.remembered(schema.remembered)._replace(dislikes=options.dislikes)
        return cls(named_kinds(options) | {"": 1}, known.numbers, folded(options.goal))

    def label(self, kind: str) -> int:
        return self.labels.get(kind, LEFT_OUT) if self.labels else 1

    def is_history(self, kind: str) -> bool:
        return self.label(kind) in (1, DISLIKED)


def settings_of(options: ReadOptions) -> Settings:
    """What a store keeps of these options, for its trainings."""
    kinds = {name: [*getattr(options, name)] for name in KIND_OPTIONS if options.clicks}
    return kinds | ({"seen": options.seen} if options.seen else {})


def read_store(
    address: Any, schema: ClickSchema, items: pd.DataFrame | None, purpose: str
) -> tuple[ClickLog, ClickSchema]:
    """The log, over `items` or else the store's own, and the schema that it was read with."""
    with store.Store(address) as source:
        head = source.head()
        events = source.events(0, head.position)
        stored = source.items() if items is None and purpose != "count" else {}
    if schema.is_training:
        schema = _for_training(schema, head.settings)
    meanings = Meanings.of(schema, head.settings)
    if purpose != "count" and not len(events):
        raise DataError(f"{source.name} holds no events. Load some with `rec-tag ingest`.")
    if items is None and purpose != "count":
        items = _items_for(events, stored, schema)
    keep_repeats = purpose.startswith("rank") or schema.options.seen not in (None, "exclude")
    clicks = stored_log(events, items, meanings, keep_repeats, source.name).clicks
    if purpose != "count":
        _describe(events, clicks, meanings)
    return clicks, schema


class StoredLog(NamedTuple):
    clicks: ClickLog
    positions: np.ndarray  # In the store, of each of `clicks.logged`.


def stored_log(
    events: pd.DataFrame,
    items: pd.DataFrame | None,
    meanings: Meanings,
    keep_repeats: bool,
    name: str,
) -> StoredLog:
    """From `Store.events`. Events on other `items` are skipped; with none, each id is one."""
    codes, ids = pd.factorize(events["item"])
    if items is None:
        items = pd.DataFrame(dict.fromkeys(("item", "title"), ids))
    kinds, kind_names = pd.factorize(events["kind"])
    labels = np.array([*map(meanings.label, kind_names)], np.int8)[kinds]
    labels[~events["clicked"].to_numpy()] = 0
    numbers = np.array([meanings.numbers.get(kind, PLAIN) for kind in kind_names], np.int8)
    users, user_ids = _numbered(events["user_id"])
    given, impression_ids = _numbered(events["impression"])
    times, positions = events["microseconds"].to_numpy() / 1e6, events["position"].to_numpy()
    rows = pd.DataFrame(
        {
            "user": users,
            "item": pd.Index(items["item"]).get_indexer(ids).astype(np.int32)[codes],
            "time": times,
            "clicked": labels,
            "kind": numbers[kinds],
            "goal": kind_names.isin(meanings.goal)[kinds] if meanings.goal else labels == 1,
            "id": given,
            "impression": impression_numbers(users, times, given),
        }
    )
    rows = rows[(rows["clicked"] != LEFT_OUT) & (rows["item"] != ABSENT)]

    def where(row: int) -> str:
        return f"{name}, event {positions[row]}"

    clicks = as_click_log(rows, items, user_ids, impression_ids, name, where, keep_repeats)
    logged = replace(clicks.logged, rows=len(events))
    return StoredLog(replace(clicks, logged=logged), positions[_logged(rows)])


def fields_table(stored: Mapping[str, Item]) -> pd.DataFrame:
    """`item` and the fields. A text is missing where an item was never given that field."""
    table = pd.DataFrame([item.fields for item in stored.values()], range(len(stored)))
    types = {name: float if name in TIME_FIELDS else "str" for name in table}
    return table.astype(types).assign(item=pd.Series([*stored], dtype="str"))


def items_table(fields: pd.DataFrame, schema: ClickSchema) -> pd.DataFrame:
    """A `fields_table` as `read_items` gives it, row for row."""
    # Of the user's names for columns, those apply that the store has, or that turn one off.
    names = {ours: name for ours, name in schema.given.items() if not name or name in fields}
    if "title" not in fields or schema.names.get("title") == "":
        names.setdefault("title", "")
        fields = fields.drop(columns="title", errors="ignore")
    options = ReadOptions(
        items=fields, columns=names, attributes=schema.options.attributes, time_format=SECONDS
    )
    known = {attributes.REMEMBERED: schema.remembered.get(attributes.REMEMBERED, "[]")}
    return read_items(options, None if schema.is_training else known)


def _logged(rows: pd.DataFrame) -> pd.Index:
    """The clicks and dislikes, without a user's copies of one."""
    acted = rows.loc[rows["clicked"] != 0, ["user", "item", "time", "kind", "goal"]]
    return acted.index[~acted.duplicated() | (acted["user"] == ABSENT)]


def _numbered(ids: pd.Series) -> tuple[np.ndarray, pd.Index]:
    codes, names = pd.factorize(ids)
    return np.where((names == "")[codes], ABSENT, codes).astype(np.int32), names


def _for_training(schema: ClickSchema, settings: Settings) -> ClickSchema:
    """Options that aren't given come from the store. The model remembers the store's names."""
    options = schema.options
    names = ["seen"] if options.clicks else ["seen", *KIND_OPTIONS]
    unset = {
        name: settings[name] for name in names if name in settings and not getattr(options, name)
    }
    return replace(schema, options=replace(options, **unset))


def _items_for(
    events: pd.DataFrame, stored: Mapping[str, Item], schema: ClickSchema
) -> pd.DataFrame:
    """Where most events are on items with no title, every id of the events is an item."""
    fields = fields_table(dict(sorted(stored.items())))
    title = schema.names.get("title") if schema.names.get("title") in fields else "title"
    titled = fields["item"][fields[title].fillna("") != ""] if title in fields else []
    if schema.names.get("title") == "" or events["item"].isin(titled).mean() < 0.5:
        others = pd.Index(events["item"].unique()).difference(fields["item"])
        fields = pd.concat([fields, others.to_frame(name="item")], ignore_index=True)
        schema = replace(schema, given={**schema.given, "title": ""})
    if "published" in fields and fields["published"].notna().any():
        since = fields["item"].map(_undated_since(events, stored)).astype(float)
        fields["published"] = fields["published"].fillna(since)
    return items_table(fields, schema)


def _undated_since(events: pd.DataFrame, stored: Mapping[str, Item]) -> dict[str, float]:
    """An item that came with no date is no draft: it dates from its arrival or its first event."""
    first = events.groupby("item")["microseconds"].min()
    since = ((first + 1) / 1e6).to_dict()  # Just after it, as in `availability.first_events`.
    for id, item in stored.items():
        since[id] = np.nan if "published" in item.fields else min(item.added, since.get(id, np.inf))
    return since


def _describe(events: pd.DataFrame, clicks: ClickLog, meanings: Meanings) -> None:
    kinds = events["kind"][events["kind"] != ""].value_counts()
    others = kinds[[meanings.label(kind) == LEFT_OUT for kind in kinds.index]]

    def listed(counts: pd.Series) -> str:
        return ", ".join(f"{kind!r} ({rows:,})" for kind, rows in counts.head(12).items())

    if not len(clicks):
        raise DataError(
            f"{clicks.source} has no clicks on the items that are listed."
            + (f" --clicks names none of its kinds, {listed(others)}." if len(others) else "")
        )
    if len(others):
        logger.info(f"Left out {others.sum():,} events of other kinds: {listed(others)}.")
    if len(kinds) > 1 and not meanings.labels:
        logger.warning(
            f"Every kind of event in {clicks.source} counts as a click: {listed(kinds)}. To tell "
            "them apart, give --clicks and --dislikes."
        )
    if unknown := (~events["item"].isin(clicks.items["item"])).sum():
        logger.info(f"Skipped {unknown:,} events on items that aren't in the table of items.")
