"""Reading and writing a site's events and items."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import batched
from pathlib import Path
from typing import Any, Self

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sql

from rec_tag.errors import StorageError
from rec_tag.progress import logger
from rec_tag.store.database import Database
from rec_tag.store.rows import Event, Fields, Head, Item, Settings
from rec_tag.store.schema import EVENTS, HEAD, ITEMS, TABLES, VERSION

MAX_HISTORY = 10_000
_EVENTS_PER_QUERY, _IDS_PER_QUERY = 200_000, 500
_SEPARATOR = "\t"
_TYPES = {
    "position": pa.int64(),
    "microseconds": pa.int64(),
    "clicked": pa.bool_(),
    **dict.fromkeys(("user_id", "item", "kind", "impression"), pa.large_string()),
}


def _joined(*columns: sql.ColumnElement[Any]) -> sql.Select:
    """One row, with each column's values in one text.

    A driver takes the interpreter's lock for each row, which is slow beside a busy thread.
    """
    separator: Any = sql.literal_column(f"'{_SEPARATOR}'")
    return sql.select(
        *(sql.func.aggregate_strings(sql.cast(each, sql.Text), separator) for each in columns)
    )


_LATEST = (
    sql.select(*EVENTS.c["microseconds", "position", "item", "kind"])
    .where(EVENTS.c.user_id == sql.bindparam("user"), EVENTS.c.clicked)
    .where(EVENTS.c.microseconds < sql.bindparam("before"))
    .order_by(EVENTS.c.microseconds.desc(), EVENTS.c.position.desc())
    .limit(MAX_HISTORY)
)
_HISTORY = _joined(*_LATEST.subquery().c)
_ALL_COLUMNS = _joined(*EVENTS.c[*_TYPES])
_HEAD = sql.select(
    HEAD.c.writes,
    *(
        sql.select(sql.func.coalesce(sql.func.max(column), 0)).scalar_subquery()
        for column in (EVENTS.c.position, ITEMS.c.revision)
    ),
    HEAD.c.settings,
)


class Store:
    """A site's events, each with its position in the order of arrival, and its items.

    Several threads and processes may use one store. A write is all or nothing.

    Args:
        address: The path of a SQLite file, or a URL that starts with postgresql://.
        create: Make the tables if the database lacks them.

    Raises:
        StorageError: From any method, if the database can't be used. Also if it holds no store,
            or one of a later release.
    """

    def __init__(self, address: str | Path, create: bool = False) -> None:
        self.database = Database(str(address))
        self.name = self.database.name
        try:
            self._open(create)
        except StorageError:
            self.database.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.database.close()

    def head(self) -> Head:
        with self.database.reading() as connection:
            return Head._make(connection.execute(_HEAD).one())

    def add_events(self, events: Sequence[Event]) -> int:
        """Return how many were new: one whose `id` is stored already is left out."""
        if not events:
            return 0
        insert = self.database.insert(EVENTS).on_conflict_do_nothing(index_elements=["id"])
        rows = [event._asdict() for event in events]
        with self._writing() as (connection, _):
            return connection.execute(
                insert.execution_options(preserve_rowcount=True), rows
            ).rowcount

    def delete_user(self, user: str) -> int:
        """Return how many events they had."""
        with self._writing() as (connection, _):
            return connection.execute(EVENTS.delete().where(EVENTS.c.user_id == user)).rowcount

    def history(self, user: str, before: float | None = None) -> list[tuple[str, float, str]]:
        """The item, time and kind of the user's latest events, by time and then by arrival."""
        given = {"user": user, "before": 2**62 if before is None else round(before * 1e6)}
        with self.database.reading() as connection:
            columns = connection.execute(_HISTORY, given).one()
        if columns[0] is None:
            return []
        times, positions, items, kinds = ((each or "").split(_SEPARATOR) for each in columns)
        events = sorted(zip(map(int, times), map(int, positions), items, kinds, strict=True))
        return [(item, microseconds / 1e6, kind) for microseconds, _, item, kind in events]

    def events(self, after: int, until: int) -> pd.DataFrame:
        """Those between two positions, in order, with the columns of their table but for `id`."""
        return self._events(
            EVENTS.c.position.between(start + 1, min(start + _EVENTS_PER_QUERY, until))
            for start in range(after, until, _EVENTS_PER_QUERY)
        )

    def events_of(self, users: Sequence[str], until: int) -> pd.DataFrame:
        """As `events`, for all that these users did up to a position."""
        return self._events(
            EVENTS.c.user_id.in_(some) & (EVENTS.c.position + 0 <= until)  # + 0: by user's index.
            for some in batched(users, _IDS_PER_QUERY, strict=False)
        )

    def update_items(self, items: Mapping[str, Fields], posted: bool) -> None:
        """Add items, or change the fields that are given. `posted` is for a server's requests."""
        insert, now = self.database.insert(ITEMS), time.time()
        changes = {name: insert.excluded[name] for name in (*Item._fields, "revision")}
        upsert = insert.on_conflict_do_update(index_elements=["item"], set_=changes)
        with self._writing() as (connection, revision):
            for ids in batched(items, _IDS_PER_QUERY, strict=False):
                stored, rows = _items(connection, ITEMS.c.item.in_(ids)), []
                for id in ids:
                    old = stored.get(id, Item({}, now, None))
                    first_post = old.posted or (now if posted else None)
                    new = Item(old.fields | items[id], old.added, first_post)
                    if new != stored.get(id):
                        rows.append({"item": id, "revision": revision, **new._asdict()})
                if rows:
                    connection.execute(upsert, rows)

    def items(self, after: int = 0) -> dict[str, Item]:
        """By their ids: those that changed after a revision."""
        with self.database.reading() as connection:
            return _items(connection, ITEMS.c.revision > after)

    def update_settings(self, settings: Settings, overwrite: bool) -> None:
        with self._writing() as (connection, _):
            old = connection.scalars(sql.select(HEAD.c.settings)).one()
            connection.execute(
                HEAD.update().values(settings=old | settings if overwrite else settings | old)
            )

    def _open(self, create: bool) -> None:
        with self.database.reading() as connection:
            exists = sql.inspect(connection).has_table(HEAD.name)
        if not exists and not create:
            raise StorageError(
                f"The database {self.name} is not a store. Export its events as CSV or Parquet, "
                "or make a store with `rec-tag ingest`."
            )
        if not exists:
            with self.database.creating() as connection:
                TABLES.create_all(connection)
                if connection.scalar(sql.select(HEAD.c.version)) is None:
                    connection.execute(HEAD.insert().values(version=VERSION, writes=0, settings={}))
                    logger.info(f"Made a new store in {self.name}.")
        with self.database.reading() as connection:
            version = connection.scalar(sql.select(HEAD.c.version))
        if version != VERSION:
            raise StorageError(
                f"The store {self.name} has version {version} of the schema, and this release "
                f"knows version {VERSION}. Upgrade rec_tag."
            )

    @contextmanager
    def _writing(self) -> Iterator[tuple[sql.Connection, int]]:
        """A transaction that holds the lock on HEAD, and the number of this write."""
        counting = HEAD.update().values(writes=HEAD.c.writes + 1).returning(HEAD.c.writes)
        with self.database.writing() as connection:
            yield connection, connection.scalars(counting).one()

    def _events(self, conditions: Iterator[sql.ColumnElement[bool]]) -> pd.DataFrame:
        parts = [pa.schema(_TYPES).empty_table()]
        for condition in conditions:
            with self.database.reading() as connection:
                texts = connection.execute(_ALL_COLUMNS.where(condition)).one()
            if texts[0] is not None:
                split = (pc.split_pattern([each or ""], _SEPARATOR).flatten() for each in texts)
                parts.append(pa.table([*split], [*_TYPES]).cast(parts[0].schema))
        return pa.concat_tables(parts).sort_by("position").to_pandas()


def _items(connection: sql.Connection, condition: sql.ColumnElement[bool]) -> dict[str, Item]:
    rows = connection.execute(sql.select(*ITEMS.c["item", *Item._fields]).where(condition))
    return {id: Item(*others) for id, *others in rows}
