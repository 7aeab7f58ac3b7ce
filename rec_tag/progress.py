"""Notes and progress bars. Both follow the `rec_tag` logger and go to standard error."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from typing import Any, TextIO

from tqdm import tqdm as terminal_bar

from rec_tag.redaction import printable, redacted


def _redact(record: logging.LogRecord) -> bool:
    record.msg, record.args = redacted(record.getMessage()), None
    return True


logger = logging.getLogger("rec_tag")
logger.addFilter(_redact)


def track[T](steps: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Draw a bar over `steps` in a terminal or a notebook; log files get none."""
    visible = _shown_level() <= logging.INFO and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    # Nested bars share one line, since a notebook can't move its cursor up.
    return terminal_bar(
        steps, redacted(label), total, leave=False, delay=0.5, position=0, disable=not visible
    )


class _AboveBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        terminal_bar.write(self.format(record), file=sys.stderr)


class _Recorder(logging.Filter):
    """Keeps every record, and passes on those that would have been shown without it."""

    def __init__(self, records: list[logging.LogRecord]) -> None:
        super().__init__()
        self.records, self.level = records, logger.getEffectiveLevel()

    def filter(self, record: logging.LogRecord) -> bool:
        self.records.append(record)
        return record.levelno >= self.level


def _shown_level() -> int:
    recorders = (each.level for each in logger.filters if isinstance(each, _Recorder))
    return max([logger.getEffectiveLevel(), *recorders])


@contextmanager
def recorded(records: list[logging.LogRecord]) -> Iterator[None]:
    """Add the block's notes and warnings to `records`, even if the logger doesn't show them."""
    recorder, level = _Recorder(records), logger.level
    logger.addFilter(recorder)
    logger.setLevel(min(recorder.level, logging.INFO))
    try:
        yield
    finally:
        logger.removeFilter(recorder)
        logger.setLevel(level)


@contextmanager
def hidden() -> Iterator[None]:
    """Show and record nothing but errors inside the block."""

    def is_error(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.ERROR

    logger.filters.insert(0, is_error)  # Before any recorder.
    try:
        yield
    finally:
        logger.removeFilter(is_error)


@contextmanager
def shown(verbose: bool = True) -> Iterator[None]:
    """Show notes and bars inside the block, unless the caller has set the logger up already."""
    if not verbose or logger.handlers:
        yield
        return
    handler, level, propagate = _AboveBars(), logger.level, logger.propagate
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate


def printable_stdout() -> AbstractContextManager[object]:
    """Inside the block, control codes are spelled out on standard output."""
    stream: Any = _Printable(sys.stdout)
    return redirect_stdout(stream)


class _Printable:
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        self.stream.write(printable(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)
