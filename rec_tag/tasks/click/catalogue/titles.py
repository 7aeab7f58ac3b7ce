"""Each item's nearest titles, by the tf-idf of their words."""

from __future__ import annotations

import numpy as np
import pandas as pd
import scipy

from rec_tag import ops, text
from rec_tag.lazy import tf

WORD_BUCKETS = 2**22
NEIGHBOURS = 50
TITLES_PER_WORD = 400  # Bounds the work for a title, however large the catalogue is.
TITLES_PER_CALL = 50_000


def title_keys(titles: pd.Series) -> np.ndarray:
    """[N] hashes, equal where titles differ only in letter case and spaces."""
    plain = [" ".join(title.casefold().split()) for title in titles.tolist()]
    return ops.hash_terms(tf.constant(plain, tf.string)).numpy()


def hashed_words(titles: pd.Series) -> scipy.sparse.csr_array:
    """[N, WORD_BUCKETS] of ones."""

    def part(start: int) -> scipy.sparse.csr_array:
        batch = tf.constant(titles[start : start + TITLES_PER_CALL].tolist(), tf.string)
        words = text.split_as_spelled(text.mask_details(batch))
        columns = (ops.hash_terms(words.values).numpy() % WORD_BUCKETS).astype(np.int32)
        entries = np.ones(len(columns), np.float32), columns, words.row_splits.numpy()
        return scipy.sparse.csr_array(entries, (len(batch), WORD_BUCKETS))

    words = scipy.sparse.vstack([*map(part, range(0, len(titles), TITLES_PER_CALL))], "csr")
    words.sum_duplicates()
    return words.sign()


def shared_words(words: scipy.sparse.csr_array, keys: np.ndarray) -> scipy.sparse.csr_array:
    """Without the words of a single title: they link no items, and their hashes give them away."""
    distinct = words[np.unique(keys, return_index=True)[1]]
    words = words.copy()
    words.data *= np.bincount(distinct.indices, minlength=WORD_BUCKETS)[words.indices] > 1
    words.eliminate_zeros()
    return words


def nearest_titles(words: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """[N, N] cosines, at most NEIGHBOURS in a row."""
    size = words.shape[0]
    _, columns, frequencies = np.unique(words.indices, return_inverse=True, return_counts=True)
    idf = (1 + np.log((1 + size) / (1 + frequencies))).astype(np.float32)
    tfidf = scipy.sparse.csr_array((idf[columns], columns, words.indptr), (size, len(idf) + 1))
    tfidf.data /= np.repeat(np.sqrt(tfidf.power(2).sum(1)), np.diff(tfidf.indptr))
    by_word = ops.best_of_rows(tfidf.T, TITLES_PER_WORD)
    nearest = ops.best_of_product(tfidf, by_word, NEIGHBOURS + 1)
    nearest.data *= nearest.indices != np.repeat(np.arange(size), np.diff(nearest.indptr))
    nearest.eliminate_zeros()
    return nearest
