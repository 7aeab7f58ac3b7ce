"""Scoring the candidates of a log's impressions through the exported signatures."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from rec_tag.data.clicks.availability import has_titles
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.history import SEPARATOR
from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import tf
from rec_tag.tasks.click import recommending
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.refresh import item_vectors
from rec_tag.tasks.click.catalogue.titles import title_keys
from rec_tag.tasks.click.impression_scoring import batches_by_width, score_impressions
from rec_tag.tasks.click.recipe import ClickService
from rec_tag.tasks.click.signals.history import CLICKS_READ


class ImpressionScorer:
    """For logs over one table of items. Each item is encoded when a log first uses it.

    An item whose id the model doesn't know, or whose title differs from the catalogue's, is
    scored by its text alone, unless the table is about to be `listed` in the catalogue.
    """

    def __init__(self, service: ClickService, items: pd.DataFrame, listed: bool = False) -> None:
        self.service, self.items = service, items
        stored = service.state["vectors"]
        self.vectors = np.zeros((len(items), stored.shape[1]), stored.dtype.as_numpy_dtype)
        self.encoded = np.zeros(len(items), bool)
        self.uses_counts = "score_counts" in service.signatures
        self.ids = items["item"].to_numpy(object)
        if self.uses_counts and not listed:
            with service.lock:
                rows = state.find(service.state, tf.constant(self.ids, tf.string))
                stored = state.gather(service.state, "title_keys", rows)
            known = (stored == title_keys(items["title"])) | (not has_titles(items))
            self.ids = np.where(known & (rows != PAD), self.ids, "")

    def encode(self, clicks: ClickLog) -> None:
        new = clicks.used_items()
        if len(new := new[~self.encoded[new]]):
            self.vectors[new] = item_vectors(self.service, self.items.iloc[new])
            self.encoded[new] = True

    def text_scores(self, clicks: ClickLog) -> np.ndarray:
        """Of all the candidates, end to end."""

        def score(history: np.ndarray, candidates: np.ndarray) -> np.ndarray:
            inputs = {"history": tf.constant(history), "candidates": tf.constant(candidates)}
            return self.service.signatures["score_vectors"](**inputs)["scores"]

        self.encode(clicks)
        return score_impressions(clicks, self.vectors, self.service.metadata["history"], score)

    def count_scores(self, clicks: ClickLog) -> np.ndarray:
        """What the events that the model has counted add to `text_scores`."""
        lengths = clicks.candidates.lengths
        scores, starts = np.zeros(lengths.sum(), np.float32), np.cumsum(lengths) - lengths
        for batch in batches_by_width(lengths, 1) if self.uses_counts else ():
            history = [
                SEPARATOR.join(self.ids[clicks.history[row][-CLICKS_READ:]]) for row in batch
            ]
            # The extra place keeps a lone candidate with no id from being an empty row.
            shown = [SEPARATOR.join([*self.ids[clicks.candidates[row]], ""]) for row in batch]
            with self.service.lock:
                found = self.service.signatures["score_counts"](
                    history=tf.constant(history),
                    candidates=tf.constant(shown),
                    at=tf.constant(clicks.times[batch], tf.float64),
                )["scores"].numpy()
            for start, length, row in zip(starts[batch], lengths[batch], found, strict=True):
                scores[start : start + length] = row[:length]
        return scores


def predict(
    service: ClickService, parts: Iterable[ClickLog], top_k: int | None
) -> Iterator[pd.DataFrame]:
    """The parts share one table of items."""
    scorer = None
    for part in parts:
        if scorer is None:
            scorer = ImpressionScorer(service, part.items)
            if scorer.uses_counts:
                recommending.warn_of_later_events(service, part.times.min())
        yield _predictions(part, scorer.text_scores(part) + scorer.count_scores(part), top_k)


def _predictions(clicks: ClickLog, scores: np.ndarray, top_k: int | None) -> pd.DataFrame:
    ends = np.cumsum(clicks.candidates.lengths)[:-1]
    ids = clicks.items["item"].to_numpy(object)[clicks.candidates.flat()]
    rows = list(zip(np.split(ids, ends), np.split(scores, ends), strict=True))
    if top_k is not None:
        best = [np.argsort(-row_scores, kind="stable")[:top_k] for _, row_scores in rows]
        rows = [(i[order], s[order]) for (i, s), order in zip(rows, best, strict=True)]
    return pd.DataFrame(
        {
            "id": clicks.ids,
            "candidates": [candidates.tolist() for candidates, _ in rows],
            "scores": [row_scores.tolist() for _, row_scores in rows],
        }
    )
