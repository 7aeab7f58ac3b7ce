"""Why an item is recommended: its score without each click, and without each signal."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rec_tag.contracts import Attribution
from rec_tag.data.clicks.click_log import TEXT_FIELDS
from rec_tag.data.clicks.history import SEPARATOR, JoinedHistory, read_history
from rec_tag.data.clicks.ragged import PAD
from rec_tag.data.io.formats import is_table
from rec_tag.errors import OptionError
from rec_tag.lazy import tf
from rec_tag.progress import logger
from rec_tag.tasks.click import recommending
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.refresh import item_vectors
from rec_tag.tasks.click.queries import Query, as_ids
from rec_tag.tasks.click.recipe import ClickService
from rec_tag.tasks.click.signals.history import CLICKS_READ

FORMAT_2_SIGNALS = ("recency", "trending", "co-visits", "text")  # It did not store their names.


def attributions(
    service: ClickService, history: Sequence[str], candidate: str | None, top_k: int
) -> list[Attribution]:
    """`history` holds ids or, if none of it is in the catalogue, titles. So does `candidate`."""
    if is_table(history):
        history = read_history(history, service.metadata["columns"], None).items.split(SEPARATOR)
    history = [click for click in as_ids(history, "The history") if click]
    with service.lock:
        by_id = not history or _known(service, history).any()
        if candidate is not None:
            targets = [str(candidate)]
        elif by_id:
            joined, query = JoinedHistory(SEPARATOR.join(history)), Query(top_k)
            targets = recommending.recommend(service, joined, query)["item"].tolist()
        else:
            raise OptionError("For a history of titles, name the item to explain with target=...")
        if by_id and state.has_counts(service.state) and _known(service, targets).all():
            return [_of_recommendation(service, history, target) for target in targets]
        return [_of_text_score(service, history, target) for target in targets]


def _of_recommendation(service: ClickService, history: list[str], target: str) -> Attribution:
    clicks = np.array(history, object)[_known(service, history)].tolist()
    latest = clicks[-max(service.metadata["history"], CLICKS_READ) :]
    histories = [
        SEPARATOR.join(click for click in clicks if click != gone)
        for gone in (None, *dict.fromkeys(latest))
    ]
    found = service.signatures["explain"](
        history=tf.constant(histories), item=tf.constant([target] * len(histories))
    )
    names = [f"signal: {name}" for name in service.metadata.get("signals", FORMAT_2_SIGNALS)]
    signals = dict(zip(names, found["signals"].numpy()[0].tolist(), strict=True))
    return _attribution(target, latest, found["score"].numpy(), signals)


def _of_text_score(service: ClickService, history: list[str], target: str) -> Attribution:
    latest = slice(-service.metadata["history"], None)
    clicks, vectors = _vectors(service, history)
    clicks, vectors = clicks[latest], vectors[latest]
    gone = np.array([None, *dict.fromkeys(clicks)], object)
    kept = np.array(clicks, object) != gone[:, None]  # [1 + distinct clicks, H]
    scores = service.signatures["score_vectors"](
        history=tf.constant(vectors * kept[..., None], tf.float32),
        candidates=tf.constant(np.tile(_vectors(service, [target])[1], (len(kept), 1, 1))),
    )["scores"]
    return _attribution(target, clicks, scores.numpy()[:, 0], {})


def _attribution(
    target: str, clicks: Sequence[str], scores: np.ndarray, signals: dict[str, float]
) -> Attribution:
    """`scores` are with all the clicks, and then without each distinct one."""
    falls = dict(zip(dict.fromkeys(clicks), (scores[0] - scores[1:]).tolist(), strict=True))
    pieces = [piece for part in (*signals, *clicks) for piece in ((part, part), ("\n", ""))]
    return Attribution(target, float(scores[0]), signals | falls, pieces)


def _known(service: ClickService, ids: list[str]) -> np.ndarray:
    return state.find(service.state, tf.constant(ids, tf.string)).numpy() != PAD


def _vectors(service: ClickService, entries: list[str]) -> tuple[list[str], np.ndarray]:
    """Beside known ids, unknown ones are skipped, as in `score_ids`."""
    rows = state.find(service.state, tf.constant(entries, tf.string)).numpy()
    if (rows != PAD).any() or not entries:
        known = [entry for entry, row in zip(entries, rows, strict=True) if row != PAD]
        return known, state.vectors(service.state, rows[rows != PAD]).numpy()
    if not any(" " in entry for entry in entries):
        logger.warning(f"The model knows no item {entries[0]!r}, so it reads that as a title.")
    items = pd.DataFrame({"title": entries}).reindex(columns=TEXT_FIELDS, fill_value="")
    return entries, item_vectors(service, items).astype(np.float32)
