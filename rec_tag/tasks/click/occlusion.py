"""Which earlier clicks lead to a recommendation: the exported graph's score without each."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rec_tag.contracts import Attribution, Service
from rec_tag.data.clicks.click_log import TEXT_FIELDS
from rec_tag.data.clicks.ragged import PAD
from rec_tag.errors import OptionError
from rec_tag.lazy import tf
from rec_tag.progress import logger
from rec_tag.tasks.click import catalogue


def attributions(
    service: Service, history: Sequence[str], candidate: str | None, top_k: int
) -> list[Attribution]:
    """`history` holds ids or, if none of it is in the catalogue, titles. So does `candidate`."""
    if not pd.api.types.is_list_like(history):
        raise OptionError("The history is a list of item ids or titles, oldest first.")
    clicks, vectors = _vectors(service, [str(click) for click in history if click != ""])
    latest = slice(-service.metadata["history"], None)
    clicks, vectors = clicks[latest], vectors[latest]
    distinct = list(dict.fromkeys(clicks))
    kept = np.array(clicks, object) != np.array([None, *distinct], object)[:, None]  # [1 + n, H]
    histories = vectors * kept[..., None].astype(np.float32)

    if candidate is not None:
        targets, candidates = _vectors(service, [str(candidate)])
    elif (catalogue.find(service.state, tf.constant(clicks, tf.string)).numpy() != PAD).all():
        best = catalogue.recommend(service, history, top_k)["item"]
        targets, candidates = _vectors(service, best.tolist())
    else:
        raise OptionError("For a history of titles, name the item to explain with target=...")
    candidates = np.tile(candidates, (len(histories), 1, 1))
    inputs = {"history": tf.constant(histories), "candidates": tf.constant(candidates)}
    scores = service.signatures["score_vectors"](**inputs)["scores"].numpy().T.astype(float)
    pieces = [piece for click in clicks for piece in ((click, click), ("\n", ""))]
    return [
        Attribution(
            target, row[0], dict(zip(distinct, (row[0] - row[1:]).tolist(), strict=True)), pieces
        )
        for target, row in zip(targets, scores, strict=True)
    ]


def _vectors(service: Service, entries: list[str]) -> tuple[list[str], np.ndarray]:
    """Beside known ids, unknown ones are skipped, as in `score_ids`."""
    rows = catalogue.find(service.state, tf.constant(entries, tf.string)).numpy()
    if (rows != PAD).any() or not entries:
        known = [entry for entry, row in zip(entries, rows, strict=True) if row != PAD]
        return known, catalogue.vectors_at(service.state, rows[rows != PAD]).numpy()
    if not any(" " in entry for entry in entries):
        logger.warning(f"The model knows no item {entries[0]!r}, so it reads that as a title.")
    items = pd.DataFrame({"title": entries}).reindex(columns=TEXT_FIELDS, fill_value="")
    return entries, catalogue.item_vectors(service, items)
