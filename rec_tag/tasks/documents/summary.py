"""What a model keeps of its validation rows, for `drift`. It holds no text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np
import scipy

from rec_tag import text
from rec_tag.lazy import tf
from rec_tag.metrics.tagging import find_hits
from rec_tag.tasks.documents.corpus import Corpus

MAX_TEXTS = 5000  # Of the training texts, and of the validation texts.
# A word is known if so many texts have it. It is stored as a hash of two bytes, which countless
# other words have too.
MIN_TEXTS, MAX_WORDS, BUCKETS = 3, 4000, 2**16
PRIOR_GAP = 0.5  # Counts as one wrong answer, for a model that gave few.


class Mean(TypedDict):
    mean: float
    deviation: float  # Of one row.
    rows: int


class Summary(TypedDict):
    """How a model answers some texts."""

    confidence: Mean  # The best label's score.
    promised: Mean  # The score of the answer, over the rows that accuracy or precision counts.
    unknown_words: Mean  # Their share of a text's different words.
    labels: dict[str, int]  # How often each is the best one. "" counts the rows with no answer.


class ValidationSummary(Summary):
    quality: float  # Accuracy or, for tags, `set_precision`.
    gap: float  # How much more a right answer scores than a wrong one.
    known_words: str  # Their hashes, in hexadecimal.


class Answers(NamedTuple):
    ranked: np.ndarray  # [N, K] label numbers, best first.
    scores: np.ndarray  # [N, K]
    kept: np.ndarray  # [N]: how many of them are the answer.

    def mean_of_kept(self, values: np.ndarray, multi_label: bool) -> np.ndarray:
        """By row. An unanswered row counts as 0 for accuracy, and not at all for precision."""
        is_kept = np.arange(values.shape[1]) < self.kept[:, None]
        means = (values * is_kept).sum(1) / np.maximum(self.kept, 1)
        return means[self.kept > 0] if multi_label else means


def summarise(
    answers: Answers, names: Sequence[str], unknown: np.ndarray, multi_label: bool
) -> Summary:
    """`unknown` has each text's share of unknown words."""
    best = np.where(answers.kept > 0, answers.ranked[:, 0], -1)
    return Summary(
        confidence=_mean(answers.scores[:, 0]),
        promised=_mean(answers.mean_of_kept(answers.scores, multi_label)),
        unknown_words=_mean(unknown),
        labels=dict(Counter(np.array([*names, ""], object)[best]).most_common()),
    )


def summarise_validation(
    train: Corpus, truth: Corpus, answers: Answers, multi_label: bool
) -> ValidationSummary:
    """`train` may hold the rows of `truth`, as after a cross-validation."""
    rng = np.random.default_rng(0)
    learned = train.take(np.unique(train.groups, return_index=True)[1]).sample(MAX_TEXTS, rng)
    sample = truth.sample(MAX_TEXTS, rng)
    words = _words(np.concatenate([learned.texts, sample.texts]))
    counts = np.bincount(words[: len(learned)].indices, minlength=BUCKETS)
    least = max(MIN_TEXTS, np.sort(counts)[-MAX_WORDS - 1] + 1)
    # A text must not help to make its own words known.
    words = words[len(learned) :]
    unknown = np.where(
        np.isin(sample.duplicates, learned.duplicates),
        _share(words, counts <= least),
        _share(words, counts < least),
    )

    right = answers.mean_of_kept(find_hits(answers.ranked, truth.labels), multi_label)
    promised = answers.mean_of_kept(answers.scores, multi_label)
    quality = _mean(right)["mean"]
    spread = right - quality
    return ValidationSummary(
        **summarise(answers, truth.names, unknown, multi_label),
        quality=quality,
        gap=round(float((spread @ promised + PRIOR_GAP) / (spread @ spread + 1)), 4),
        known_words=np.flatnonzero(counts >= least).astype(">u2").tobytes().hex(),
    )


def unknown_shares(texts: np.ndarray, known_words: str) -> np.ndarray:
    """[N]: of each cleaned text's different words."""
    known = np.frombuffer(bytes.fromhex(known_words), ">u2")
    return _share(_words(texts), ~np.isin(np.arange(BUCKETS), known))


def _words(texts: np.ndarray) -> scipy.sparse.csr_array:
    """[N, BUCKETS] of ones. Stored hashes are compared with these, so they must never change."""

    def hashed(batch: tf.Tensor) -> tf.RaggedTensor:
        words = text.split_as_spelled(batch)
        return words.with_values(tf.strings.to_hash_bucket_fast(words.values, BUCKETS))

    def as_sets(words: tf.RaggedTensor) -> scipy.sparse.csr_array:
        columns, starts = np.array(words.values), np.array(words.row_splits)
        parts = np.ones(len(columns), np.float32), columns, starts
        matrix = scipy.sparse.csr_array(parts, (len(starts) - 1, BUCKETS))
        matrix.sum_duplicates()
        return matrix.sign()

    return scipy.sparse.vstack([*map(as_sets, text.map_texts(hashed, texts, "Words"))], "csr")


def _share(words: scipy.sparse.csr_array, mask: np.ndarray) -> np.ndarray:
    return (words @ mask) / np.maximum(np.diff(words.indptr), 1)


def _mean(values: np.ndarray) -> Mean:
    mean, deviation = (values.mean(), values.std()) if len(values) else (0, 0)
    return Mean(mean=round(float(mean), 4), deviation=round(float(deviation), 4), rows=len(values))
