"""Load shedding: a request that would wait too long is refused before any work is done for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from time import perf_counter

from rec_tag.server.answers import RequestError

LEAST_REQUESTS = 16  # So many may always wait, or a slow model could never fill a batch.
DECAY = 0.8  # What is left of a run's weight in the estimate, after each later run.


class Admission:
    """The queue before some threads. Its wait is estimated from how long rows have lately taken.

    Attributes:
        requests: Those that are admitted and not answered yet.
        rows: Their rows that wait or run. The caller counts them, if a request can have several.
    """

    def __init__(self, threads: int, max_wait: float) -> None:
        self.requests = self.rows = 0
        self._most_seconds = threads * max_wait
        self._timed_seconds, self._timed_rows = 0.005, 1.0

    @contextmanager
    def admitted(self) -> Iterator[None]:
        seconds = max(self.requests, self.rows) * self._timed_seconds / self._timed_rows
        if self.requests >= LEAST_REQUESTS and seconds > self._most_seconds:
            raise RequestError("The server is busy. Try again.", HTTPStatus.SERVICE_UNAVAILABLE)
        self.requests += 1
        try:
            yield
        finally:
            self.requests -= 1

    @contextmanager
    def timing(self, rows: int) -> Iterator[None]:
        """Around one thread's work on so many rows."""
        started = perf_counter()
        yield
        self._timed_seconds = DECAY * self._timed_seconds + perf_counter() - started
        self._timed_rows = DECAY * self._timed_rows + max(rows, 1)
