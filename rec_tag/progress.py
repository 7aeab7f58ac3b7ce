"""Notes and progress bars. Both follow the `rec_tag` logger and go to standard error."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from tqdm import tqdm as terminal_bar

T = TypeVar("T")

log = logging.getLogger("rec_tag")


def track(steps: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Draw a bar over `steps` in a terminal or a notebook; log files get none."""
    visible = log.isEnabledFor(logging.INFO) and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    return terminal_bar(steps, label, total, leave=False, delay=0.5, disable=not visible)


class _AboveBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        terminal_bar.write(self.format(record), file=sys.stderr)


@contextmanager
def shown(verbose: bool = True) -> Iterator[None]:
    """Show notes and bars inside the block, unless the caller has set the logger up already."""
    if not verbose or log.handlers:
        yield
        return
    handler, level, propagate = _AboveBars(), log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate
