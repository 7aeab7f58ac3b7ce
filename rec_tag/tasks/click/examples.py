"""Training examples as row numbers: a stretch of history, one click and some non-clicks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rec_tag.contracts import Arrays, Batch
from rec_tag.data.clicks.log import ClickLog
from rec_tag.data.clicks.spans import PAD, Spans
from rec_tag.lazy import tf


@dataclass(frozen=True)
class Examples:
    """Example i is the click `clicks[i]`, made after `history[i]`, in preference to `others[i]`."""

    history: Spans
    clicks: np.ndarray
    others: Spans

    @classmethod
    def of_impressions(cls, log: ClickLog) -> Examples:
        """Each click against the items that were shown with it."""
        log = log.take(np.flatnonzero(log.rankable()))
        shown, clicked = log.candidates.flat(), log.clicked.flat() == 1
        owner = np.repeat(np.arange(len(log)), log.count(1))
        ignored = Spans.of_lengths(shown[~clicked], log.count(0))
        return cls(log.history.take(owner), shown[clicked], ignored.take(owner))

    @classmethod
    def of_histories(cls, log: ClickLog) -> Examples:
        """Each click in a history, after those before it, against the clicks of all readers.

        Those are popular items too, so only taste can tell the reader's own click from them.
        """
        readers = log.history.longest()
        starts, positions = np.repeat(readers.starts, readers.lengths), readers.positions()
        later = positions > starts
        earlier = Spans(readers.values, starts[later], positions[later])
        everyone = Spans.of_lengths(readers.flat(), [len(positions)])
        return cls(
            earlier, readers.values[positions[later]], everyone.take(np.zeros(later.sum(), int))
        )

    def __len__(self) -> int:
        return len(self.clicks)

    def draw(self, rng: np.random.Generator, negatives: int, most: int | None = None) -> Arrays:
        """One epoch in a new order, with fresh negatives. The click is the first candidate."""
        order = rng.permutation(len(self))[:most]
        others = self.others.take(order)
        picks = rng.integers(others.starts[:, None], others.stops[:, None], (len(order), negatives))
        return {
            "start": self.history.starts[order],
            "stop": self.history.stops[order],
            "candidates": np.column_stack([self.clicks[order], others.values[picks]]),
        }

    def rows(self, history: int) -> Callable[[Batch], Batch]:
        """For tf.data: a batch of `draw` to item rows, `history` [B, H] and `candidates` [B, C]."""
        values = tf.constant(np.r_[PAD, self.history.values].astype(np.int32))

        def prepare(batch: Batch) -> Batch:
            positions = batch["stop"][:, None] - np.arange(history, 0, -1)
            present = positions >= batch["start"][:, None]
            rows = tf.gather(values, tf.where(present, positions + 1, 0))
            return {"history": rows, "candidates": batch["candidates"]}

        return prepare
