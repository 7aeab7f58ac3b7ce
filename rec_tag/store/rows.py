"""What goes into a store, and what comes out of it."""

from typing import Any, NamedTuple

MAX_ID, MAX_KIND = 256, 64  # In characters. PostgreSQL limits the size of an index's entry.
CONTROL_CHARACTER = "[\x00-\x1f]"  # No id has one, so they can separate ids.

# Texts by name, but for `published` and `expires`, which are seconds since 1970 or None.
type Fields = dict[str, Any]
type Settings = dict[str, Any]  # Some of the ReadOptions, by name.


class Event(NamedTuple):
    user_id: str
    item: str
    microseconds: int
    kind: str = ""
    clicked: bool = True
    impression: str = ""
    id: str | None = None


class Item(NamedTuple):
    fields: Fields
    added: float
    posted: float | None


class Head(NamedTuple):
    """How far a store has been written."""

    writes: int
    position: int  # Of the last event.
    revision: int  # Of the last change to an item.
    settings: Settings
