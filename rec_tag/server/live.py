"""A click model that follows a store.

New events are added to the counts in small steps. Their sum can differ a little from one count of
the whole log, so the log is counted again when the store is quiet.
"""

import time
from collections.abc import Iterable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from rec_tag.data.clicks.columns import ClickSchema
from rec_tag.data.clicks.history import SEPARATOR, JoinedHistory
from rec_tag.data.clicks.outliers import without_outliers
from rec_tag.data.clicks.ragged import PAD
from rec_tag.data.clicks.stored import Meanings, StoredLog, stored_log
from rec_tag.data.read_options import ReadOptions
from rec_tag.server.models import Version
from rec_tag.server.notes import captured
from rec_tag.server.writable import WritableVersion
from rec_tag.store import Store
from rec_tag.store.rows import Head, Item
from rec_tag.tasks.click.catalogue import live, state, storage
from rec_tag.tasks.click.catalogue.items import Catalogue
from rec_tag.tasks.click.catalogue.upgrading import upgrade
from rec_tag.tasks.click.queries import takes_queries
from rec_tag.tasks.click.recipe import setup_of

EVENTS_PER_STEP = 50_000
MAX_WAITING = 100_000
QUIET_SECONDS = 2  # With no write for so long, the log is counted again,
RECOUNT_SHARE = 0.1  # as far as that takes no more than this share of the time.


@dataclass(frozen=True)
class _Counted:
    catalogue: Catalogue
    position: int  # In the store, of the last event that was read.
    waiting: pd.DataFrame  # The latest events on items that haven't come yet.
    bots: pd.Index


class LiveVersion(WritableVersion):
    """One thread at a time calls `follow`, while others ask.

    Attributes:
        items: The store's, by their ids.
        ids: Those of all the items that the model knows now.
        caught_up: Whether it has counted the whole store once.
    """

    def __init__(
        self, folder: Path, number: int, store: Store, previous: Version | None = None
    ) -> None:
        super().__init__(folder, number, previous)
        upgrade(self.service)
        self.store, self.setup = store, setup_of(self.service)
        self.schema = ClickSchema.of(ReadOptions(), self.service.metadata["columns"])
        self.meanings = Meanings.of(self.schema, {})
        self.items: dict[str, Item] = {}
        self.caught_up = False
        self._saved = self._shown = storage.read_catalogue(self.service.state)
        self.ids = _ids(self._saved)
        self._counted = _Counted(self._saved, 0, pd.DataFrame(), pd.Index([]))
        self._head = Head(-1, 0, 0, {})
        self._recount: Future[_Counted] | None = None
        self._recounted_writes, self._written_at, self._recount_after = 0, 0.0, 0.0

    @property
    def position(self) -> int:
        return self._counted.position

    def follow(self, head: Head, background: Executor) -> None:
        """Take over what the store has gained, up to `head`, and show it to requests."""
        if head.writes > self._head.writes:
            self._written_at = time.monotonic()
            if head.settings != self._head.settings:
                self.meanings = Meanings.of(self.schema, head.settings)
            self._list_items(head)
        if state.has_counts(self.service.state):
            self._count(self._head, background)
        else:
            self._counted = replace(self._counted, position=self._head.position)
        self._show()
        self.caught_up = True

    def history(self, events: Iterable[tuple[str, float, str]]) -> tuple[JoinedHistory, int]:
        """Of these items, times and kinds, those that the model can use; and their number."""
        ids, events = self.ids, [*events]
        kinds = {kind for kind in {each[2] for each in events} if self.meanings.is_history(kind)}
        used = [event for event in events if event[0] in ids and event[2] in kinds]
        if not takes_queries(self.service):  # Such a model has learned from first clicks alone.
            used = [(item, 0.0, "") for item in dict.fromkeys(each[0] for each in used)]
        if not used:
            return JoinedHistory(""), 0
        items, times, names = zip(*used, strict=True)
        # A user's events often share their times, and printing a float is slow.
        printed = {time: repr(time) for time in set(times)}
        parts = items, map(printed.__getitem__, times), names if self.setup.kinds.clicks else ()
        return JoinedHistory(*map(SEPARATOR.join, parts)), len(used)

    def _list_items(self, head: Head) -> None:
        revision = self._head.revision
        changed = self.store.items(revision) if head.revision > revision else {}
        self._head = head  # If the listing fails, events are still counted.
        if changed:
            self.items, catalogue = self.items | changed, self._counted.catalogue
            catalogue = live.with_items(self.service, self._saved.items, catalogue, self.items)
            self._counted = replace(self._counted, catalogue=catalogue)
            if self.caught_up:
                self._counted = self._with_events(self._counted, self.position)
                self._show()

    def _count(self, head: Head, background: Executor) -> None:
        if not self.caught_up:
            self._counted = self._count_all(self._counted.catalogue, head)
        if self._recount and self._recount.done():
            recount, self._recount = self._recount, None
            self._adopt(recount.result())
        if self.position < head.position:
            until = min(head.position, self.position + EVENTS_PER_STEP)
            self._counted = self._with_events(self._counted, until)
        elif (
            not self._recount
            and self._recounted_writes < head.writes
            and time.monotonic() > max(self._written_at + QUIET_SECONDS, self._recount_after)
        ):
            quietly = captured()(self._count_all)
            self._recount = background.submit(quietly, self._counted.catalogue, head)

    def _count_all(self, catalogue: Catalogue, head: Head) -> _Counted:
        started = time.monotonic()
        try:
            events, bots = self.store.events(0, head.position), pd.Index([])
            self._recounted_writes = head.writes
            log = self._log(events).clicks if len(events) else None
            catalogue = live.recounted(self._saved, catalogue, log)
            if log is not None:
                with captured():
                    people = pd.unique(without_outliers(log).users)
                bots = pd.Index(pd.unique(log.users)).difference([*people, ""])
        finally:
            self._recount_after = started + (time.monotonic() - started) / RECOUNT_SHARE
        waiting = events[~_is_known(catalogue, events)].tail(MAX_WAITING)
        return _Counted(catalogue, head.position, waiting, bots)

    def _adopt(self, recount: _Counted) -> None:
        """The items may have changed meanwhile. Later events are added to it again."""
        ours, theirs = self._counted.catalogue, recount.catalogue
        rows, first_seen = ours.items.rows_of(theirs.items.keys), ours.items.first_seen.copy()
        first_seen[rows] = np.minimum(first_seen[rows], theirs.items.first_seen)
        catalogue = replace(
            ours,
            items=replace(ours.items, first_seen=first_seen),
            counts=theirs.counts.moved(rows, len(ours.items)),
        )
        self._counted = self._with_events(replace(recount, catalogue=catalogue), self.position)

    def _with_events(self, counted: _Counted, until: int) -> _Counted:
        """With the events up to a position, and with those whose items have come."""
        new = pd.concat([counted.waiting, self.store.events(counted.position, until)])
        known, catalogue = _is_known(counted.catalogue, new), counted.catalogue
        ready = new[known & ~new["user_id"].isin(counted.bots)]
        if len(ready):
            is_guest = ready["user_id"] == ""
            events = self.store.events_of(ready["user_id"][~is_guest].unique().tolist(), until)
            log, positions = self._log(pd.concat([events, ready[is_guest]], ignore_index=True))
            catalogue = live.with_new_clicks(catalogue, log, np.isin(positions, ready["position"]))
        return _Counted(catalogue, until, new[~known].tail(MAX_WAITING), counted.bots)

    def _log(self, events: pd.DataFrame) -> StoredLog:
        keep_repeats = self.setup.seen != "exclude"
        return stored_log(events, None, self.meanings, keep_repeats, self.store.name)

    def _show(self) -> None:
        new, old = self._counted.catalogue, self._shown
        if new is old:
            return
        same_items = new.items.attributes is old.items.attributes and np.array_equal(
            new.items.first_seen, old.items.first_seen
        )
        with self.service.lock:
            if same_items:
                storage.write_counts(self.service.state, new.counts)
            else:
                storage.write_catalogue(self.service.state, new)
        self.publish()
        self._shown, self.ids = new, self.ids if same_items else _ids(new)


def _ids(catalogue: Catalogue) -> frozenset[str]:
    return frozenset(id.decode() for id in catalogue.items.ids)


def _is_known(catalogue: Catalogue, events: pd.DataFrame) -> np.ndarray:
    codes, ids = pd.factorize(events["item"])
    return (catalogue.items.find(ids) != PAD)[codes]
