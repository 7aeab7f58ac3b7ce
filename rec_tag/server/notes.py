"""Keeping the library's notes out of the log, where one request or one step would repeat them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rec_tag.progress import logger

_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


@contextmanager
def captured() -> Iterator[list[str]]:
    """What the block logs. Unlike `progress.recorded`, it leaves other threads and tasks alone."""
    notes: list[str] = []
    with _notes.set(notes):
        yield notes


def _capture(record: logging.LogRecord) -> bool:
    if (notes := _notes.get()) is not None:
        notes.append(record.getMessage())
    return notes is None


logger.addFilter(_capture)
