"""Passing over the sentences of a text that are unlike anything that a model has learned from.

Around a short request, a greeting outweighs it in every kind of feature. Such a text has fewer
known terms than most training texts have. It keeps only the sentences that are nearly as close to
some label's centroid as its best one is.
"""

import numpy as np
import tensorflow as tf
from scipy import sparse
from sklearn.preprocessing import normalize

from rec_tag.contracts import Context
from rec_tag.ops.frozen import FrozenArray, round_to_half
from rec_tag.ops.ragged import join_rows, row_numbers
from rec_tag.ops.sparse import CooBatch, CsrMatrix, best_of_rows
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.text.batches import map_texts
from rec_tag.text.privacy import MIN_TEXTS
from rec_tag.text.tfidf import BagOfTerms, Terms
from rec_tag.text.words import Words

MAX_MEDIAN_BYTES = 200  # A greeting doesn't outweigh longer texts.
MIN_ROWS, MAX_ROWS = 50, 20_000
UNUSUAL_SHARE = 0.2  # A text is looked into if it has fewer known terms than all but this share.
MIN_CLOSENESS = 0.6  # Of the best sentence's.
LABELS_PER_TERM = 10
_TERMS = Terms(weighting="binary", max_terms=100_000)
_SENTENCE_END = r"[.!?]+\s+|[。！？\n]+"


class PassageFilter:
    """Cleaned texts [B] to the same, without their unfamiliar sentences. Line breaks stay."""

    def __init__(self, texts: np.ndarray, labels: sparse.csr_array) -> None:
        self.bag, matrix = BagOfTerms.fit(texts, _TERMS)
        frequencies = matrix.sum(0)
        idf = 1 + np.log((1 + len(texts)) / (1 + frequencies))
        self.idf, self.unknown_idf = FrozenArray(idf), 1 + float(np.log(1 + len(texts)))
        centroids = normalize(labels.T @ normalize(matrix * idf))
        is_shared = labels.T @ matrix >= MIN_TEXTS  # Nothing of a single text is stored.
        weights = best_of_rows((centroids * is_shared * idf).T, LABELS_PER_TERM)
        weights.data = round_to_half(weights.data)
        self.weights = CsrMatrix(weights)

        # Had a training text been new, only the terms that enough others have would be known.
        sizes = np.hstack(map_texts(lambda some: _sizes(Words(some)), texts, "Counting terms"))
        shares = _known_share(matrix @ (frequencies > MIN_TEXTS), sizes)
        self.usual_share = float(np.quantile(shares, UNUSUAL_SHARE))

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        marked = tf.strings.regex_replace(texts, _SENTENCE_END, "\\0\x01")
        sentences = tf.strings.split(tf.strings.regex_replace(marked, "\x01$", ""), "\x01")
        rows, count = row_numbers(sentences), tf.size(texts)
        # A text of one sentence stays anyway, so it needn't be read.
        is_read = tf.gather(sentences.row_lengths() > 1, rows)
        closeness, known, sizes = self._measure(tf.where(is_read, sentences.values, ""))
        shares = _known_share(
            *(tf.math.unsorted_segment_sum(n, rows, count) for n in (known, sizes))
        )
        best = tf.math.unsorted_segment_max(closeness, rows, count)
        least = tf.where(shares < self.usual_share, MIN_CLOSENESS * best, 0)
        breaks = tf.strings.regex_replace(sentences.values, r"[^\n]+", "")
        kept = tf.where(closeness < tf.gather(least, rows), breaks, sentences.values)
        return tf.strings.regex_replace(join_rows(sentences.with_values(kept)), " +$", "")

    def filter_all(self, texts: np.ndarray) -> np.ndarray:
        batches = map_texts(self, texts, "Weighing sentences")
        return np.array([text.decode() for batch in batches for text in batch.numpy()], object)

    def _measure(self, sentences: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Each one's cosine with the nearest centroid, and its counts of known and of all terms."""
        words, count = Words(sentences), tf.size(sentences)
        terms, sizes = self.bag.unordered(words), _sizes(words)
        rows, columns = tf.unstack(terms.indices, 2, axis=1)
        known = tf.math.unsorted_segment_sum(terms.values, rows, count)
        squares = tf.math.unsorted_segment_sum(self.idf[columns] ** 2, rows, count)
        # Unknown terms count towards the length, so they take a sentence away from every label.
        lengths = tf.sqrt(squares + (sizes - known) * self.unknown_idf**2 + 1e-9)
        cells, _ = self.weights.times(CooBatch.of(terms)).merged()
        nearest = tf.maximum(tf.math.unsorted_segment_max(cells.values, cells.rows, count), 0)
        return nearest / lengths, known, sizes


def fit_passage_filter(context: Context, train: Corpus, texts: np.ndarray) -> PassageFilter | None:
    """None if `train`'s `texts` are too few to say what is usual, or too long to need it."""
    distinct = np.unique(train.duplicates, return_index=True)[1]
    rows = context.rng("passages").permutation(distinct)[:MAX_ROWS]
    lengths = [len(text.encode()) for text in texts[rows]]
    if len(rows) < MIN_ROWS or np.median(lengths) > MAX_MEDIAN_BYTES:
        return None
    return PassageFilter(texts[rows], train.labels[rows])


def _sizes(words: Words) -> tf.Tensor:
    """[B]: how many different terms each text has."""
    found = _TERMS.count(words)
    return tf.math.unsorted_segment_sum(tf.ones(tf.shape(found.rows)), found.rows, found.batch_size)


def _known_share[Counts: (np.ndarray, tf.Tensor)](known: Counts, sizes: Counts) -> Counts:
    return (known + 0.5) / (sizes + 2)
