"""The tables. A change to them raises VERSION, and must bring an upgrade for older stores."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
)

VERSION = 1

TABLES = MetaData()

# It has one row. Each write updates it first and so locks it, which makes writes commit in the
# order of their positions: who has read a position has missed none before it.
HEAD = Table(
    "rec_tag_store",
    TABLES,
    Column("version", Integer, nullable=False),
    Column("writes", BigInteger, nullable=False),
    Column("settings", JSON, nullable=False),
)

EVENTS = Table(
    "rec_tag_events",
    TABLES,
    Column("position", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("id", Text, unique=True),
    Column("user_id", Text, nullable=False),  # Empty for none, as are kind and impression.
    Column("item", Text, nullable=False),
    Column("microseconds", BigInteger, nullable=False),  # Since 1970, in UTC.
    Column("kind", Text, nullable=False),
    Column("clicked", Boolean, nullable=False),  # False if the item was only shown.
    Column("impression", Text, nullable=False),
    # It holds all that a history needs, so a look-up reads neighbouring pages only.
    Index("rec_tag_histories", "user_id", "microseconds", "position", "item", "kind", "clicked"),
    sqlite_autoincrement=True,  # Or a deleted event's position would be used again.
)

ITEMS = Table(
    "rec_tag_items",
    TABLES,
    Column("item", Text, primary_key=True),
    Column("fields", JSON, nullable=False),
    Column("added", Double, nullable=False),  # In seconds since 1970, as is
    Column("posted", Double),  # when a server was first sent it.
    Column("revision", BigInteger, nullable=False, index=True),  # The write that last changed it.
)
