"""Connections and transactions. All that differs between SQLite and PostgreSQL is here."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy.dialects import postgresql, sqlite

from rec_tag.errors import OptionError, StorageError
from rec_tag.redaction import shown_url
from rec_tag.store.address import is_postgresql

LOCK_SECONDS = 4  # How long a write waits for another.

_SESSION = {
    "sqlite": ["PRAGMA synchronous = FULL", "PRAGMA secure_delete = ON"],
    "postgresql": [
        f"SET lock_timeout = '{LOCK_SECONDS}s'",
        # A host that freezes in a write must not keep the others' lock.
        "SET idle_in_transaction_session_timeout = '10s'",
    ],
}
_BEFORE_CREATING = {
    "sqlite": ["PRAGMA journal_mode = WAL", "BEGIN IMMEDIATE"],
    "postgresql": ["SELECT pg_advisory_xact_lock(hashtext('rec_tag'))"],
}


class Database:
    """A path or a URL. Any thread may use it, and each failure is a StorageError."""

    def __init__(self, address: str) -> None:
        self.name = shown_url(address)
        self.path = None if is_postgresql(address) else Path(address).expanduser()
        if self.path and ("://" in address or address in ("", ":memory:")):
            raise OptionError(f"The store {self.name!r} should be a path, or postgresql://...")
        self.insert = sqlite.insert if self.path else postgresql.insert
        self._reader = self._engine(address, isolation_level="AUTOCOMMIT")
        self._writer = self._engine(address, pool_pre_ping=True)

    @contextmanager
    def reading(self) -> Iterator[sql.Connection]:
        with self._reporting(), self._reader.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sql.Connection]:
        """One transaction, which is on disk when the block ends."""
        if self.path and not self.path.exists():  # SQLite would go on writing to the deleted file.
            raise StorageError(f"The store {self.name} has been moved or deleted.")
        with self._reporting(), self._writer.begin() as connection:
            yield connection

    @contextmanager
    def creating(self) -> Iterator[sql.Connection]:
        """A transaction for a database without our tables, which one process at a time gets."""
        with self._reporting(), self._writer.begin() as connection:
            for statement in _BEFORE_CREATING[connection.dialect.name]:
                connection.exec_driver_sql(statement)
            yield connection

    def close(self) -> None:
        self._reader.dispose()
        self._writer.dispose()

    def _engine(self, address: str, **options: Any) -> sql.Engine:
        try:
            if self.path:
                url = sql.URL.create("sqlite", database=str(self.path))
                timeouts = {"timeout": LOCK_SECONDS}
            else:
                url = sql.make_url(address).set(drivername="postgresql+psycopg")
                timeouts = {"connect_timeout": LOCK_SECONDS, "tcp_user_timeout": 10_000}
            engine = sql.create_engine(url, connect_args=timeouts, hide_parameters=True, **options)
        except ImportError:
            raise OptionError(
                'PostgreSQL needs a driver. Install it with: pip install "rec_tag[postgresql]"'
            ) from None
        except ValueError, sql.exc.ArgumentError:
            raise OptionError("Write the store as postgresql://USER@HOST:PORT/DATABASE.") from None

        @sql.event.listens_for(engine, "connect")
        def configure(connection: Any, _: object) -> None:
            for statement in _SESSION[engine.dialect.name]:
                connection.execute(statement)
            connection.commit()

        return engine

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (sql.exc.DBAPIError, sql.exc.TimeoutError) as error:
            reason = str(getattr(error, "orig", error)).strip().partition("\n")[0].rstrip(".")
            raise StorageError(f"Can't use the store {self.name}: {reason}.") from None
