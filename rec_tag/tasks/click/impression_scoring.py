"""Scoring every candidate of a log, in batches of bounded size."""

from collections.abc import Callable, Iterator

import numpy as np

from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.ragged import PAD, RaggedArray
from rec_tag.metrics.click import ClickOutcome
from rec_tag.progress import track

# Vectors [B, H, D] and [B, C, D], zeros padding, to scores [B, C].
Score = Callable[[np.ndarray, np.ndarray], np.ndarray]

BASELINE_HISTORY = 50
PAIRS_PER_BATCH = 50_000  # Of a click and a candidate: attention models hold a vector for each.
MAX_WIDTH = 256


def score_impressions(
    clicks: ClickLog, table: np.ndarray, history: int, score: Score, shape: tuple[int, ...] = ()
) -> np.ndarray:
    """All candidates' scores, of `shape` each, in the log's order. `table` has a row per item."""

    def vectors(rows: np.ndarray) -> np.ndarray:
        found = table[rows].astype(np.float32, copy=False)
        found[rows == PAD] = 0
        return found

    # Candidates don't affect one another, so a long impression is scored in pieces.
    lengths = clicks.candidates.lengths
    owner = np.repeat(np.arange(len(clicks)), -(-lengths // MAX_WIDTH))
    first = np.cumsum(lengths) - lengths
    starts = first[owner] + (np.arange(len(owner)) - np.searchsorted(owner, owner)) * MAX_WIDTH
    stops = np.minimum(starts + MAX_WIDTH, (first + lengths)[owner])
    pieces = RaggedArray(clicks.candidates.flat(), starts, stops)

    scores = np.zeros((len(pieces.values), *shape), np.float32)
    for batch in track(list(batches_by_width(pieces.lengths, history)), "Scoring"):
        chosen = pieces.take(batch)
        candidates = chosen.latest(chosen.lengths.max())
        latest = clicks.history.take(owner[batch]).latest(history)
        scored = np.asarray(score(vectors(latest), vectors(candidates)))
        scores[chosen.positions()] = scored[candidates != PAD]
    return scores


def outcome(clicks: ClickLog, scores: np.ndarray) -> ClickOutcome:
    """Impressions with no user count towards popularity only."""
    scores = scores[np.repeat(clicks.users != "", clicks.candidates.lengths)]
    clicks = clicks.take(np.flatnonzero(clicks.users != ""))
    return ClickOutcome(
        clicks.clicked.flat(), scores, clicks.candidates.lengths, clicks.sampled_negatives
    )


def cosine(history: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """The no-training baseline: each title's cosine to the mean of the clicked ones."""
    user = history.sum(axis=1)
    user /= np.maximum(np.linalg.norm(user, axis=-1, keepdims=True), 1e-12)
    return np.einsum("bd,bcd->bc", user, candidates)


def batches_by_width(widths: np.ndarray, history: int) -> Iterator[np.ndarray]:
    widest_first, start = np.argsort(-widths, kind="stable"), 0
    while start < len(widths):
        size = np.clip(PAIRS_PER_BATCH // (widths[widest_first[start]] * history), 1, 256)
        yield widest_first[start : start + size]
        start += size
