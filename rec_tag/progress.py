"""Notes and progress bars. Both follow the `rec_tag` logger and go to standard error."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

from tqdm import tqdm as terminal_bar

logger = logging.getLogger("rec_tag")


def track[T](steps: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Draw a bar over `steps` in a terminal or a notebook; log files get none."""
    visible = logger.isEnabledFor(logging.INFO) and (
        sys.stderr.isatty() or "ipykernel" in sys.modules
    )
    # Nested bars share one line, since a notebook can't move its cursor up.
    return terminal_bar(
        steps, label, total, leave=False, delay=0.5, position=0, disable=not visible
    )


class _AboveBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        terminal_bar.write(self.format(record), file=sys.stderr)


class _Recorder(logging.Filter):
    def __init__(self, notes: list[str], level: int) -> None:
        super().__init__()
        self.notes, self.level = notes, level

    def filter(self, record: logging.LogRecord) -> bool:
        self.notes.append(record.getMessage())
        return record.levelno >= self.level


@contextmanager
def recorded(notes: list[str], shown_from: int | None = None) -> Iterator[None]:
    """Add the block's notes to `notes`, whether or not they are shown."""
    recorder, level = _Recorder(notes, shown_from or logger.getEffectiveLevel()), logger.level
    logger.addFilter(recorder)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeFilter(recorder)
        logger.setLevel(level)


def hidden() -> AbstractContextManager[None]:
    """Show nothing but errors inside the block."""
    return recorded([], shown_from=logging.ERROR)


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
