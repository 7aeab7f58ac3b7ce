"""Calling the signatures that list items."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rec_tag import text
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.columns import plain_ids
from rec_tag.data.clicks.durations import format_time
from rec_tag.data.clicks.ragged import PAD, RaggedArray
from rec_tag.errors import OptionError
from rec_tag.lazy import tf
from rec_tag.progress import logger
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.items import SEPARATOR
from rec_tag.tasks.click.evaluation.requests import batches
from rec_tag.tasks.click.recipe import ClickService

USERS_PER_PART = 20_000


@dataclass(frozen=True)
class Query:
    """What is asked for every user of a call."""

    top_k: int
    at: float | None = None  # Epoch seconds; None is now.
    category: str = ""
    max_age: float = 0.0  # Seconds; 0 is no limit.
    exclude: Sequence[str] = ()


def recommend(service: ClickService, history: Sequence[str], query: Query) -> pd.DataFrame:
    _check(service, query)
    with service.lock:
        _warn_of_unknown_ids(service, history)
        items, scores = ask(service, [SEPARATOR.join(history)], np.array([query.at or 0.0]), query)
    _warn_of_empty_lists(items)
    return _table(items[0], scores[0])


def recommend_all(
    service: ClickService, clicks: ClickLog, query: Query, users: Sequence[str] | None
) -> Iterator[pd.DataFrame]:
    """In parts, for `users` or else for all who have an event before the time of the query."""
    _check(service, query)
    at = query.at or time.time()
    names, histories = _histories(clicks.take(np.flatnonzero(clicks.times < at)), users)
    ids = clicks.items["item"].to_numpy(object)
    with service.lock:
        _warn_of_unknown_ids(service, ids[np.unique(histories.values)].tolist())
    for start in range(0, max(len(names), 1), USERS_PER_PART):
        part = histories.take(slice(start, start + USERS_PER_PART))
        with service.lock:
            items, scores = ask_many(service, ids, part, np.full(len(part), at), query)
        _warn_of_empty_lists(items)
        lengths = (items != b"").sum(axis=1)
        yield pd.DataFrame(
            {
                "user": pd.Series(names[start : start + USERS_PER_PART], dtype="str"),
                "items": [
                    [id.decode() for id in row[:n]] for row, n in zip(items, lengths, strict=True)
                ],
                "scores": [row[:n].tolist() for row, n in zip(scores, lengths, strict=True)],
            }
        )


def similar(service: ClickService, item: str, top_k: int) -> pd.DataFrame:
    _check(service, Query(top_k))
    require_counts(service, "similar")
    with service.lock:
        if state.find(service.state, tf.constant([item])).numpy()[0] == PAD:
            raise OptionError(f"The model knows no item {item!r}. `refresh` adds new items.")
        found = service.signatures["similar"](item=tf.constant([item]))
    return _table(found["items"].numpy()[0, :top_k], found["scores"].numpy()[0, :top_k])


def ask_many(
    service: ClickService, ids: np.ndarray, histories: RaggedArray, times: np.ndarray, query: Query
) -> tuple[np.ndarray, np.ndarray]:
    """As `ask`, in batches, for histories of places in `ids`. The caller holds the lock."""
    size = service.state["keys"].value().shape[0]
    shape = len(histories), min(query.top_k, size)
    items, scores = np.empty(shape, object), np.empty(shape, np.float32)

    def answer(batch: np.ndarray) -> None:
        joined = [SEPARATOR.join(ids[histories[row]]) for row in batch]
        items[batch], scores[batch] = ask(service, joined, times[batch], query)

    text.in_threads(answer, list(batches(times, histories.lengths, size)), "Recommending")
    return items, scores


def ask(
    service: ClickService, histories: Sequence[str], times: np.ndarray, query: Query
) -> tuple[np.ndarray, np.ndarray]:
    """Ids as bytes, which are empty after a short list, and scores; both [B, top_k]."""
    history, size = tf.constant(histories, tf.string), [len(histories)]
    if state.has_counts(service.state):
        found = service.signatures["recommend_filtered"](
            history=history,
            exclude=tf.fill(size, SEPARATOR.join(query.exclude)),
            category=tf.fill(size, query.category),
            at=tf.constant(times, tf.float64),
            max_age=tf.fill(size, np.float64(query.max_age)),
        )
    else:
        found = service.signatures["recommend"](
            history=tf.strings.split(history, SEPARATOR).to_tensor()
        )
    return found["items"][:, : query.top_k].numpy(), found["scores"][:, : query.top_k].numpy()


def as_ids(given: Iterable[object], what: str) -> list[str]:
    """Ids as the readers spell them, whether they come as text or as numbers."""
    if not pd.api.types.is_list_like(given):
        raise OptionError(f"{what} is a list of item ids, not {given!r}.")
    return plain_ids(pd.Series([str(id) for id in given], dtype="str")).tolist()


def require_counts(service: ClickService, purpose: str) -> None:
    if not state.has_counts(service.state):
        raise OptionError(
            "This model was saved in format 1, which has no counts of events. "
            f"Retrain it to use {purpose}."
        )


def warn_of_later_events(service: ClickService, at: float) -> None:
    if at <= (until := state.counted_until(service.state)):
        logger.warning(
            f"The model has counted events up to {format_time(until)}, which were not known at "
            f"{format_time(at)}. They shape these results. `evaluate` replays a log without them."
        )


def _warn_of_unknown_ids(service: ClickService, ids: Sequence[str]) -> None:
    if ids and (state.find(service.state, tf.constant(ids)).numpy() == PAD).all():
        logger.warning("The model knows none of these item ids, so it answers as for a new user.")


def _warn_of_empty_lists(items: np.ndarray) -> None:
    if len(items) and not any(items[:, 0]):
        logger.warning(
            "No unread item is available. Check the filters, or use `refresh` to give the model "
            "today's catalogue."
        )


def _check(service: ClickService, query: Query) -> None:
    if query.top_k > (most := service.metadata["max_top_k"]):
        raise OptionError(
            f"This model gives at most {most} items. Train with a larger --max-top-k."
        )
    if query != Query(query.top_k):
        require_counts(service, "a time or filters")
    if query.at is not None:
        warn_of_later_events(service, query.at)


def _histories(clicks: ClickLog, users: Sequence[str] | None) -> tuple[np.ndarray, RaggedArray]:
    """The users' ids, and their clicks as rows of the log's items, oldest first."""
    names = pd.unique(
        np.array(clicks.users[clicks.users != ""] if users is None else users, object)
    )
    clicks = clicks.take(np.argsort(clicks.times, kind="stable"))
    numbers = pd.Index(names).get_indexer(clicks.users)
    # In MIND's files, a user's first impression already has a history.
    known, first = np.unique(numbers, return_index=True)
    earlier, (owners, items) = clicks.history.take(first), clicks.click_pairs()
    pairs = pd.DataFrame(
        {
            "user": np.r_[np.repeat(known, earlier.lengths), numbers[owners]],
            "item": np.r_[earlier.flat(), items],
        }
    )
    pairs = pairs[pairs["user"] >= 0].drop_duplicates().sort_values("user", kind="stable")
    lengths = np.bincount(pairs["user"], minlength=len(names))
    return names, RaggedArray.of_lengths(pairs["item"].to_numpy(), lengths)


def _table(items: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
    ids = pd.Series([item.decode() for item in items if item], dtype="str")
    return pd.DataFrame({"item": ids, "score": scores[: len(ids)]})
