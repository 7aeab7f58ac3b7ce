"""A server's use of its store: look-ups, writes, and keeping the click models up to date."""

import asyncio
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from pathlib import Path

from rec_tag.data.clicks.stored import settings_of
from rec_tag.errors import StorageError
from rec_tag.export.manifest import Manifest
from rec_tag.progress import logger
from rec_tag.server.admission import Admission
from rec_tag.server.answers import RequestError
from rec_tag.server.live import LiveVersion
from rec_tag.server.models import ServedModel, Version
from rec_tag.server.notes import captured
from rec_tag.store import Store

POLL_SECONDS = 0.25
MAX_PAUSE = 1.0  # After a step, requests get as much time as it took, up to this.
READ_SECONDS, WRITE_SECONDS = 2, 5
READERS = 4


class Site:
    """A store that may go away and come back.

    Attributes:
        head: How far the store had been written when it was last asked.
        away: Whether it has failed to answer since then. Requests then don't wait for it.
    """

    def __init__(self, store: Store, max_wait: float) -> None:
        self.store, self.head, self.away = store, store.head(), False
        self.writes = Admission(1, max_wait)
        self._readers = ThreadPoolExecutor(READERS, "reader")
        self._writer, self._follower, self._recounter = (
            ThreadPoolExecutor(1, name) for name in ("writer", "follower", "recounter")
        )
        self._failure = ""

    def load(self, folder: Path, number: int, previous: Version | None) -> Version:
        """A click model catches up before it takes requests."""
        if Manifest.read(folder).task != "click":
            return Version(folder, number, previous)
        version = LiveVersion(folder, number, self.store, previous)
        try:
            settings, head = settings_of(version.schema.options), self.store.head()
            version.follow(head, self._recounter)
            if settings.keys() - head.settings.keys():
                self.store.update_settings(settings, overwrite=False)
        except StorageError as error:
            logger.warning(str(error))
        return version

    async def read[T](self, call: Callable[[], T]) -> T | None:
        """Its result, or None if the store fails or is slow."""
        try:
            async with asyncio.timeout(READ_SECONDS):
                return await asyncio.get_running_loop().run_in_executor(self._readers, call)
        except (StorageError, TimeoutError) as error:
            if not self.away:
                reason = str(error) or f"The store {self.store.name} doesn't answer."
                logger.warning(f"{reason} Until it is back, lists have no histories.")
            self.away = True
            return None

    async def write[T](self, call: Callable[[], T]) -> T:
        """Its result, once that is on disk."""

        def timed() -> T:
            with self.writes.timing(1):
                return call()

        try:
            if not self.away:
                async with asyncio.timeout(WRITE_SECONDS):
                    return await asyncio.get_running_loop().run_in_executor(self._writer, timed)
        except (StorageError, TimeoutError) as error:
            self._report(str(error) or f"A write to {self.store.name} took too long.")
        raise RequestError(
            "The store is not available. Send the request again; an event with an id counts once.",
            HTTPStatus.SERVICE_UNAVAILABLE,
        )

    async def watch(self) -> None:
        """Keep `head` and `away` current, for ever."""
        while True:
            if head := await self.read(self.store.head):
                if self.away:
                    logger.info(f"The store {self.store.name} is back.")
                self.head, self.away = head, False
            await asyncio.sleep(POLL_SECONDS)

    async def follow(self, models: Iterable[ServedModel]) -> None:
        """Keep the click models up to date, for ever."""
        while True:
            started = time.monotonic()
            if not self.away:
                await asyncio.get_running_loop().run_in_executor(self._follower, self._step, models)
            await asyncio.sleep(min(max(time.monotonic() - started, POLL_SECONDS), MAX_PAUSE))

    def _step(self, models: Iterable[ServedModel]) -> None:
        for model in models:
            try:
                if isinstance(version := model.current, LiveVersion):
                    with captured():
                        version.follow(self.head, self._recounter)
            except Exception as error:  # Lists go on from what was counted, and it is tried again.
                self._report(f"{model.name} can't follow the store: {error!r}")

    def _report(self, failure: str) -> None:
        if failure != self._failure:
            logger.warning(failure)
        self._failure = failure
