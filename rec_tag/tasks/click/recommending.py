"""Calling the signatures that list items."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from rec_tag import text
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.durations import format_time
from rec_tag.data.clicks.history import SEPARATOR, JoinedHistory, joined_histories
from rec_tag.data.clicks.interactions import Histories
from rec_tag.data.clicks.ragged import PAD
from rec_tag.errors import OptionError
from rec_tag.lazy import tf
from rec_tag.progress import logger
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.evaluation.requests import batches
from rec_tag.tasks.click.queries import Query, takes_queries
from rec_tag.tasks.click.recipe import ClickService, setup_of

USERS_PER_PART = 20_000


def recommend(service: ClickService, history: JoinedHistory, query: Query) -> pd.DataFrame:
    check_query(service, query)
    with service.lock:
        _warn_of_unknown_ids(service, [*filter(None, history.items.split(SEPARATOR))])
        items, scores = ask(service, [history], np.array([query.at or 0.0]), query)
    _warn_of_empty_lists(items)
    return _table(items[0], scores[0])


def recommend_all(
    service: ClickService, clicks: ClickLog, query: Query, users: Sequence[str] | None
) -> Iterator[pd.DataFrame]:
    """In parts, for `users` or else for all who have an event before the time of the query."""
    check_query(service, query)
    at = query.at or time.time()
    clicks = clicks.cut(clicks.times >= at, at)[0]
    everyone = np.r_[clicks.users, clicks.interactions.users]
    names = pd.unique(everyone[everyone != ""] if users is None else np.array(users, object))
    histories, ids = clicks.histories_of(names), clicks.items["item"].to_numpy(object)
    with service.lock:
        _warn_of_unknown_ids(service, ids[np.unique(histories.items.values)].tolist())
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


def similar(service: ClickService, item: str, query: Query) -> pd.DataFrame:
    signature, inputs = similar_inputs(service, item, query)
    with service.lock:
        if state.find(service.state, tf.constant([item])).numpy()[0] == PAD:
            raise OptionError(f"The model knows no item {item!r}. `refresh` adds new items.")
        found = service.signatures[signature](**{n: tf.constant(v) for n, v in inputs.items()})
    return _table(*(found[name].numpy()[0, : query.top_k] for name in ("items", "scores")))


def ask_many(
    service: ClickService, ids: np.ndarray, histories: Histories, times: np.ndarray, query: Query
) -> tuple[np.ndarray, np.ndarray]:
    """As `ask`, in batches, for histories of places in `ids`. The caller holds the lock."""
    size, kinds = service.state["keys"].value().shape[0], setup_of(service).kinds
    shape = len(histories), min(query.top_k, size)
    items, scores = np.empty(shape, object), np.empty(shape, np.float32)

    def answer(batch: np.ndarray) -> None:
        joined = joined_histories(histories.take(batch), ids, kinds)
        if not takes_queries(service):  # Such a model has learned from first clicks alone.
            distinct = (dict.fromkeys(each.items.split(SEPARATOR)) for each in joined)
            joined = [JoinedHistory(SEPARATOR.join(each)) for each in distinct]
        items[batch], scores[batch] = ask(service, joined, times[batch], query)

    text.in_threads(answer, list(batches(times, histories.lengths, size)), "Recommending")
    return items, scores


def ask(
    service: ClickService, histories: Sequence[JoinedHistory], times: np.ndarray, query: Query
) -> tuple[np.ndarray, np.ndarray]:
    """Ids as bytes, which are empty after a short list, and scores; both [B, top_k]."""
    signature, inputs = query_inputs(service, histories, times, query)
    found = service.signatures[signature](**{n: tf.constant(each) for n, each in inputs.items()})
    return found["items"].numpy()[:, : query.top_k], found["scores"].numpy()[:, : query.top_k]


def query_inputs(
    service: ClickService, histories: Sequence[JoinedHistory], times: np.ndarray, query: Query
) -> tuple[str, dict[str, np.ndarray]]:
    """The signature that a model of its format has for this, and its inputs."""

    def for_all(value: str) -> np.ndarray:
        return np.full(len(histories), value, object)

    items, event_times, kinds = (np.array(part, object) for part in zip(*histories, strict=True))
    if not state.has_counts(service.state):
        return "recommend", {"history": tf.strings.split(items, SEPARATOR).to_tensor().numpy()}
    inputs = {
        "history": items,
        "exclude": for_all(SEPARATOR.join(query.exclude)),
        "at": times.astype(np.float64),
        "max_age": np.full(len(histories), query.max_age, np.float64),
    }
    if not takes_queries(service):
        return "recommend_filtered", inputs | {"category": for_all(query.category)}
    rules = {name: for_all(getattr(query, name)) for name in ("seen", "where", "max_per")}
    return "recommend_query", inputs | rules | {"times": event_times, "kinds": kinds}


def similar_inputs(
    service: ClickService, item: str, query: Query
) -> tuple[str, dict[str, np.ndarray]]:
    """As `query_inputs`, for the items like this one. The query is checked too."""
    check_query(service, query)
    require_counts(service, "similar")
    signature, inputs = "similar", {"item": item}
    if takes_queries(service):
        signature = "similar_query"
        inputs |= {"where": query.where, "max_per": query.max_per}
    return signature, {name: np.array([value], object) for name, value in inputs.items()}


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
            "No item is available to list. Check the filters, or use `refresh` to give the model "
            "today's catalogue."
        )


def check_query(service: ClickService, query: Query) -> None:
    if query.top_k > (most := service.metadata["max_top_k"]):
        raise OptionError(
            f"This model gives at most {most} items. Train with a larger --max-top-k."
        )
    if query != Query(query.top_k):
        require_counts(service, "a time or filters")
    if query.at is not None:
        warn_of_later_events(service, query.at)


def _table(items: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
    ids = pd.Series([item.decode() for item in items if item], dtype="str")
    return pd.DataFrame({"item": ids, "score": scores[: len(ids)]})
