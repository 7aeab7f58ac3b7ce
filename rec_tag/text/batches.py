"""Running a graph over many texts, a bounded amount at a time."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import joblib
import numpy as np
import tensorflow as tf

from rec_tag.progress import track

Texts = Sequence[str] | np.ndarray
STRINGS = tf.TensorSpec([None], tf.string)
_MAX_THREADS = 4


def text_lengths(texts: Texts) -> np.ndarray:
    return np.fromiter(map(len, texts), np.int64, len(texts))


def split_batches(lengths: np.ndarray, rows: int, characters: int) -> list[slice]:
    """Consecutive batches within both limits. A text longer than `characters` goes alone."""
    ends = np.append(0, lengths.cumsum())
    batches, start = [], 0
    while start < len(lengths):
        fitting = int(np.searchsorted(ends, ends[start] + characters, side="right")) - 1
        batches.append(slice(start, min(max(fitting, start + 1), start + rows)))
        start = batches[-1].stop
    return batches


def map_texts(function: Callable[[tf.Tensor], Any], texts: Texts, label: str) -> list[Any]:
    """The results of a cheap graph function, batch by batch, in the order of `texts`."""
    traced = tf.function(function, autograph=False).get_concrete_function(STRINGS)
    batches = split_batches(text_lengths(texts), rows=20_000, characters=500_000)
    return in_threads(
        lambda batch: traced(tf.constant(texts[batch], tf.string)), batches or [slice(0)], label
    )


def map_by_length(
    function: Callable[[np.ndarray], Sequence[Any]], lengths: np.ndarray, label: str, rows: int = 64
) -> list[np.ndarray]:
    """Call a costly `function` on the row numbers of texts of like length, which need no padding.

    It returns several arrays with a row per text. They come back whole, in the texts' own order.
    """
    order = np.argsort(lengths, kind="stable")
    batches = split_batches(lengths[order], rows, characters=200_000) or [slice(0)]
    results = in_threads(function, [order[batch] for batch in batches], label)

    def joined(parts: Sequence[np.ndarray]) -> np.ndarray:
        whole = np.empty_like(parts[0], shape=(len(order), *np.shape(parts[0])[1:]))
        for batch, part in zip(batches, parts, strict=True):
            whole[order[batch]] = part
        return whole

    return [joined(parts) for parts in zip(*results, strict=True)]


def prefetched[T](parts: Iterator[T]) -> Iterator[T]:
    """Each part is made while the one before it is in use."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, parts, None)
        while (part := coming.result()) is not None:
            coming = thread.submit(next, parts, None)
            yield part


def in_threads(function: Callable[[Any], Any], parts: Sequence[Any], label: str) -> list[Any]:
    """Most text ops and sparse products use one core, so several parts run at once."""
    with ThreadPoolExecutor(min(joblib.cpu_count(), _MAX_THREADS)) as threads:
        try:
            return list(track(threads.map(function, parts), label, len(parts)))
        finally:
            threads.shutdown(cancel_futures=True)
