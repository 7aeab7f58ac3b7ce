"""Telling a store from a file of events."""

import os
import re
from pathlib import Path
from typing import Any

_POSTGRESQL = re.compile(r"postgres(ql)?(\+\w+)?://", re.IGNORECASE)
_SQLITE_HEADER = b"SQLite format 3\0"


def is_postgresql(address: str) -> bool:
    return bool(_POSTGRESQL.match(address))


def is_store(source: Any) -> bool:
    """Whether `source` is a URL of PostgreSQL, or the path of a SQLite database."""
    if not isinstance(source, str | Path):
        return False
    path = os.path.expanduser(source)  # noqa: PTH111  Unlike pathlib, these never raise.
    if not os.path.isfile(path) or not os.access(path, os.R_OK):  # noqa: PTH113
        return is_postgresql(path)
    with Path(path).open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
