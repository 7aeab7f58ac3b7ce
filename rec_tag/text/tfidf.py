"""Bags of n-grams. One graph makes both the training matrix and the features that are served."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.ops.hashing import HashIndex, hash_terms
from rec_tag.ops.ragged import row_numbers
from rec_tag.ops.sparse import to_csr
from rec_tag.text.batches import Texts, map_texts
from rec_tag.text.privacy import MIN_TEXTS, text_weights
from rec_tag.text.words import Form, Words

MAX_REUSED_ENTRIES = 2**26  # Of all the kept matrices, which is half a gigabyte.
_reused: ContextVar[dict[tuple, tuple[BagOfTerms, sparse.csr_array]]] = ContextVar("reused")


@contextmanager
def reusing_bags() -> Iterator[None]:
    """Within it, `BagOfTerms.fit` counts the same terms of the same texts only once."""
    token = _reused.set({})
    try:
        yield
    finally:
        _reused.reset(token)


class _Counts(NamedTuple):
    """The terms of a batch. The last three have an entry per distinct term of each text."""

    batch_size: tf.Tensor
    hashes: tf.Tensor  # Of the batch's distinct terms.
    rows: tf.Tensor
    terms: tf.Tensor  # Places in `hashes`.
    counts: tf.Tensor


@dataclass(frozen=True, kw_only=True)
class Terms:
    """One kind of feature. `tfidf` is sublinear, and scales each text's vector to length 1."""

    # Character n-grams stay inside " word ".
    unit: Form | Literal["character"] = "word"
    ngrams: tuple[int, int] = (1, 2)  # The shortest and the longest.
    title_only: bool = False
    max_words: int | None = None  # Only the first so many are read.
    weighting: Literal["tfidf", "counts", "binary"] = "tfidf"
    scale: float = 1.0  # Multiplies the values, to weigh one kind against another.
    min_texts: int = MIN_TEXTS  # Rarer terms are left out; see `text.privacy`.
    keep_single: bool = False  # Keep them, down to those that only one text has.
    max_terms: int = 2_000_000  # The most frequent stay.

    def count(self, texts: Words) -> _Counts:
        form = "word" if self.unit == "character" else self.unit
        words = texts.of(form, "title" if self.title_only else "all")
        if self.max_words:
            words = words[:, : self.max_words]
        widths = list(range(self.ngrams[0], self.ngrams[1] + 1))
        if self.unit != "character":
            grams = tf.strings.ngrams(words, widths)
            hashes, terms = tf.unique(hash_terms(grams.values))
            rows = row_numbers(grams)
        else:  # Each distinct word is spelled out once.
            distinct, which = tf.unique(words.values)
            characters = tf.strings.unicode_split(" " + distinct + " ", "UTF-8")
            grams = tf.strings.ngrams(characters, widths, separator="")
            hashes, terms = tf.unique(hash_terms(grams.values))
            by_word = tf.gather(grams.with_values(terms), which)
            terms, rows = by_word.values, tf.gather(row_numbers(words), row_numbers(by_word))
        width = tf.size(hashes, tf.int64) + 1
        pairs, _, counts = tf.unique_with_counts(rows * width + tf.cast(terms, tf.int64))
        rows, terms = tf.cast(pairs // width, tf.int32), tf.cast(pairs % width, tf.int32)
        return _Counts(tf.size(texts.texts), hashes, rows, terms, counts)


class BagOfTerms(tf.Module):
    """Cleaned texts to sparse vectors, with the columns of each kind of term side by side."""

    def __init__(self, blocks: Sequence[_Block]) -> None:
        super().__init__()
        self.blocks = list(blocks)
        self.size = sum(block.size for block in blocks)

    @classmethod
    def fit(
        cls, texts: Texts, *kinds: Terms, copies: np.ndarray | None = None
    ) -> tuple[BagOfTerms, sparse.csr_array]:
        """The bag, and `bag.matrix(texts)`. Nothing in it is random, so it needs no checkpoint.

        `copies` says for how many rows each text stands, if duplicates have been merged.
        """
        if (kept := _reused.get(None)) is None:
            return cls._fit(texts, kinds, copies)
        key = tuple(texts), kinds, None if copies is None else copies.tobytes()
        bag, matrix = kept.get(key) or cls._fit(texts, kinds, copies)
        if matrix.nnz + sum(each.nnz for _, each in kept.values()) <= MAX_REUSED_ENTRIES:
            kept[key] = bag, matrix
        return bag, matrix.copy()  # A caller may change it in place.

    @classmethod
    def _fit(
        cls, texts: Texts, kinds: Sequence[Terms], copies: np.ndarray | None
    ) -> tuple[BagOfTerms, sparse.csr_array]:
        def count(batch: tf.Tensor) -> list[_Counts]:
            words = Words(batch)
            return [kind.count(words) for kind in kinds]

        blocks, matrices, weights = [], [], text_weights(texts, copies)
        by_kind = list(map(list, zip(*map_texts(count, texts, "Counting terms"), strict=True)))
        for kind, batches in zip(kinds, by_kind, strict=True):
            blocks.append(block := _Block(kind, batches, weights))
            batches.reverse()  # Each is freed once it is weighed.
            matrices.append(to_csr(block.weigh(batches.pop()) for _ in range(len(batches))))
        return cls(blocks), sparse.hstack(matrices, format="csr")

    def __call__(self, texts: tf.Tensor | Words) -> tf.SparseTensor:
        """[B] to [B, size]."""
        return tf.sparse.reorder(self.unordered(texts))

    def matrix(self, texts: Texts) -> sparse.csr_array:
        """[N, size] float32."""
        return to_csr(map_texts(self.unordered, texts, "Counting terms"))

    def known_share(self, words: Words) -> tf.Tensor:
        """[B]: of a text's distinct terms of the first kind, and one known term besides."""
        found = self.blocks[0].kind.count(words)
        is_known = tf.cast(
            tf.gather(self.blocks[0].index(found.hashes), found.terms) >= 0, tf.float32
        )
        known, seen = (
            tf.math.unsorted_segment_sum(flags, found.rows, found.batch_size)
            for flags in (is_known, tf.ones_like(is_known))
        )
        return (known + 1) / (seen + 1)

    def unordered(self, texts: tf.Tensor | Words) -> tf.SparseTensor:
        """The same, unsorted. With one kind of term its rows ascend, as `SparseLinear` needs."""
        words = texts if isinstance(texts, Words) else Words(texts)
        indices, values, offset = [], [], 0
        for block in self.blocks:
            part = block.weigh(block.kind.count(words))
            indices.append(part.indices + tf.constant([0, offset], tf.int64))
            values.append(part.values)
            offset += block.size
        shape = [tf.size(words.texts, tf.int64), self.size]
        return tf.SparseTensor(tf.concat(indices, 0), tf.concat(values, 0), shape)


class _Block(tf.Module):
    """The columns of one kind of term."""

    def __init__(self, kind: Terms, batches: Sequence[_Counts], weights: np.ndarray) -> None:
        super().__init__()
        hashes, which = np.unique(np.concatenate([b.hashes for b in batches]), return_inverse=True)
        frequency = np.bincount(which, np.concatenate([np.bincount(b.terms) for b in batches]))
        by_batch = np.split(weights, np.cumsum([int(b.batch_size) for b in batches])[:-1])
        texts = [np.bincount(b.terms, w[b.rows]) for b, w in zip(batches, by_batch, strict=True)]
        is_shared = np.bincount(which, np.concatenate(texts)) >= kind.min_texts
        kept = np.flatnonzero(is_shared | kind.keep_single)
        kept = np.sort(kept[np.argsort(-frequency[kept], kind="stable")[: kind.max_terms]])
        self.kind = kind
        self.size = max(len(kept), 1)  # Libraries refuse a matrix with no column.
        self.index = HashIndex(hashes[kept])
        idf = np.ones(self.size, np.float32)
        idf[: len(kept)] += np.log((1 + len(weights)) / (1 + frequency[kept]))
        self.idf = tf.Variable(idf, trainable=False, name="idf")

    def weigh(self, batch: _Counts) -> tf.SparseTensor:
        columns = tf.gather(self.index(batch.hashes), batch.terms)
        known = tf.where(columns >= 0)[:, 0]
        rows, columns = tf.gather(batch.rows, known), tf.gather(columns, known)
        values = tf.cast(tf.gather(batch.counts, known), tf.float32)
        if self.kind.weighting == "binary":
            values = tf.ones_like(values)
        elif self.kind.weighting == "tfidf":
            values = (1 + tf.math.log(values)) * tf.gather(self.idf, columns)
            squares = tf.math.unsorted_segment_sum(values**2, rows, batch.batch_size)
            values /= tf.gather(tf.sqrt(squares), rows)
        indices = tf.stack([tf.cast(rows, tf.int64), columns], axis=1)
        shape = [tf.cast(batch.batch_size, tf.int64), self.size]
        return tf.SparseTensor(indices, values * self.kind.scale, shape)
