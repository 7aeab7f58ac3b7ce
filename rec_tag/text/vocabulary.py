"""Texts to token ids, and the embedding that goes with those ids."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from rec_tag.encoders.encoder import Encoder
from rec_tag.encoders.origin import Origin
from rec_tag.encoders.tokenizers import BYTES_PER_TOKEN, WordPieceTokenizer
from rec_tag.errors import OptionError
from rec_tag.ops.hashing import HashIndex, hash_terms
from rec_tag.ops.ragged import join_rows, row_numbers
from rec_tag.progress import logger
from rec_tag.text.batches import Texts, map_texts
from rec_tag.text.embeddings import EncoderStates, TokenEmbedding
from rec_tag.text.privacy import MIN_TEXTS, text_weights
from rec_tag.text.word_vectors import read_word_vectors
from rec_tag.text.words import split_words

DEVIATION = 0.3  # Of every table's starting values.
MAX_TRAINED_ROWS = 40_000
# A multilingual table is cut down to this, or it would be a hundred times the size of the net.
MAX_PRETRAINED_ROWS, MULTILINGUAL_DIMENSIONS = 60_000, 128

Tokenize = Callable[[tf.Tensor], tf.RaggedTensor]


class Vocabulary:
    """Ids run from 1 to `size` - 1; 0 is left for padding."""

    size: int
    dimensions: int
    max_tokens: int
    unknown_id: int

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """[B] to [B, (1 to max_tokens)] int32. A text with no token gets the unknown one."""
        ids = self.tokenize(truncate(texts, self.max_tokens))[:, : self.max_tokens]
        fillers = tf.cast(ids.row_lengths() == 0, tf.int64)
        unknowns = tf.fill([tf.reduce_sum(fillers)], self.unknown_id)
        return tf.concat([ids, tf.RaggedTensor.from_row_lengths(unknowns, fillers)], axis=1)

    def tokenize(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """The ids of all the tokens, however many or few."""
        raise NotImplementedError

    def embedding(self, mask_zero: bool = False) -> keras.layers.Layer:
        """A new layer from ids [..., T] to vectors [..., T, dimensions]."""
        raise NotImplementedError


class TableVocabulary(Vocabulary):
    """Numbers the rows of `table` by their frequency in `texts`, and trains those that occur.

    Without `keep_single`, a row that only one text uses is treated as one that none does. Beyond
    `max_rows`, the rows that no text uses are dropped from the end of the table.
    """

    unknown_id = 1
    origin: Origin | None = None  # Of a pretrained table, for the export's notice.

    def __init__(
        self,
        find_rows: Tokenize,
        table: np.ndarray,
        unknown: int,
        texts: Texts,
        max_tokens: int,
        keep_single: bool,
        max_rows: int | None = None,
    ) -> None:
        rows, uses, is_kept = _count(
            lambda batch: find_rows(batch)[:, :max_tokens], texts, max_tokens, keep_single
        )
        counts = np.zeros(len(table), np.int64)
        counts[rows[is_kept]] = uses[is_kept]
        counts[unknown] = counts.max() + 1
        order = np.argsort(-counts, kind="stable")
        self.find_rows = find_rows
        self.table = np.pad(table[order[:max_rows]], [(1, 0), (0, 0)]).astype(np.float32)
        ids = np.argsort(order).astype(np.int32) + 1
        ids[ids >= len(self.table)] = self.unknown_id
        self.id_of_row = tf.Variable(ids, trainable=False)
        self.trained_rows = 1 + min(int(np.count_nonzero(counts)), MAX_TRAINED_ROWS)
        self.size, self.dimensions = self.table.shape
        self.max_tokens = max_tokens

    def tokenize(self, texts: tf.Tensor) -> tf.RaggedTensor:
        rows = self.find_rows(texts)
        return rows.with_values(tf.gather(self.id_of_row, rows.values))

    def embedding(self, mask_zero: bool = False) -> keras.layers.Layer:
        trained, frozen = np.split(self.table, [self.trained_rows])
        layer = TokenEmbedding(len(trained), len(frozen), self.dimensions, mask_zero=mask_zero)
        layer.set_weights([trained, frozen])
        return layer


class EncoderVocabulary(Vocabulary):
    """An encoder's own tokens, embedded as its frozen token vectors."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self.size, self.dimensions = (
            len(encoder.tokenizer.vocabulary) + 1,
            encoder.transformer.width,
        )
        self.max_tokens = encoder.max_tokens
        self.unknown_id = encoder.tokenizer.unknown_id + 1

    def tokenize(self, texts: tf.Tensor) -> tf.RaggedTensor:
        return self.encoder.tokenizer(texts) + 1

    def embedding(self, mask_zero: bool = False) -> keras.layers.Layer:
        return EncoderStates(self.encoder.transformer, mask_zero=mask_zero)


def word_pieces(
    encoder: Encoder, texts: Texts, max_tokens: int, keep_single: bool = False
) -> Vocabulary:
    """The encoder's table, grown so that it can spell the frequent characters of `texts`."""
    tokenizer = encoder.tokenizer.subwords
    table, max_rows = encoder.word_table()[: len(tokenizer.vocabulary)], None
    if len(table) > MAX_PRETRAINED_ROWS:
        table, max_rows = _principal_components(table, MULTILINGUAL_DIMENSIONS), MAX_TRAINED_ROWS
    table = _standardised(table)
    if isinstance(tokenizer, WordPieceTokenizer):
        words = tokenizer.words

        def code_points(batch: tf.Tensor) -> tf.RaggedTensor:
            return tf.strings.unicode_decode(join_rows(words(batch)), "UTF-8")

        characters, _, is_kept = _count(code_points, texts, max_tokens, keep_single)
        known = set(tokenizer.vocabulary)
        pieces = (start + chr(code) for code in characters[is_kept] for start in ("", "##"))
        added = [piece for piece in pieces if piece not in known]
        tokenizer = replace(tokenizer, vocabulary=tokenizer.vocabulary + added)
        table = np.concatenate([table, _random(len(added), table.shape[1])])
    vocabulary = TableVocabulary(
        tokenizer, table, tokenizer.unknown_id, texts, max_tokens, keep_single, max_rows
    )
    vocabulary.origin = encoder.model.origin
    return vocabulary


def whole_words(
    texts: Texts, max_tokens: int, vectors: Path | int, keep_single: bool = False
) -> Vocabulary:
    """Words, with `vectors` from a GloVe or word2vec file, or random ones of that size."""

    def hashed_words(batch: tf.Tensor) -> tf.RaggedTensor:
        words = split_words(batch)
        return words.with_values(hash_terms(words.values))

    seen, counts, is_kept = _count(hashed_words, texts, max_tokens, keep_single)
    frequent = seen[is_kept][np.argsort(-counts[is_kept], kind="stable")[:MAX_TRAINED_ROWS]]
    if isinstance(vectors, int):
        hashes = np.sort(frequent)
        table = _random(len(hashes) + 1, vectors)
    else:
        listed, pretrained = read_word_vectors(vectors, seen[is_kept])
        covered = np.isin(seen, listed)
        if not covered.any():
            raise OptionError(f"{vectors} has none of the texts' words. Try --embeddings random.")
        logger.info(
            f"{vectors} covers {covered.mean():.1%} of the distinct words, "
            f"and {counts[covered].sum() / counts.sum():.1%} of all words."
        )
        hashes = np.union1d(listed, frequent)
        table = _random(len(hashes) + 1, pretrained.shape[1])
        table[np.searchsorted(hashes, listed) + 1] = _standardised(pretrained)
    index = HashIndex(hashes)

    def find_rows(batch: tf.Tensor) -> tf.RaggedTensor:
        words = hashed_words(batch)
        return words.with_values(index(words.values) + 1)

    return TableVocabulary(find_rows, table, 0, texts, max_tokens, keep_single)


def truncate(texts: tf.Tensor, max_tokens: int) -> tf.Tensor:
    """As much of each text as `max_tokens` could take, so that a long one costs no more."""
    start = tf.strings.substr(texts, 0, max_tokens * BYTES_PER_TOKEN)
    return tf.strings.unicode_transcode(start, "UTF-8", "UTF-8", errors="ignore")


class _TokenCounts(NamedTuple):
    tokens: np.ndarray  # Distinct numbers, ascending.
    counts: np.ndarray
    is_kept: np.ndarray  # Whether a model may store the token.


def _count(tokenize: Tokenize, texts: Texts, max_tokens: int, keep_single: bool) -> _TokenCounts:
    """Count the tokens at the start of the texts."""

    def by_text(batch: tf.Tensor) -> tuple[tf.Tensor, ...]:
        tokens = tokenize(truncate(batch, max_tokens))
        distinct, which, counts = tf.unique_with_counts(tokens.values, tf.int64)
        pairs = tf.unique(row_numbers(tokens) * 2**32 + which).y
        return tf.size(batch), distinct, counts, pairs // 2**32, pairs % 2**32

    batches = map_texts(by_text, texts, "Counting tokens")
    sizes, tokens, counts, rows, places = zip(*batches, strict=True)
    weights = np.split(text_weights(texts), np.cumsum(sizes)[:-1])
    in_texts = [np.bincount(p, w[r]) for p, w, r in zip(places, weights, rows, strict=True)]
    distinct, which = np.unique(np.concatenate(tokens), return_inverse=True)
    is_shared = np.bincount(which, np.concatenate(in_texts)) >= MIN_TEXTS
    return _TokenCounts(
        distinct, np.bincount(which, np.concatenate(counts)), is_shared | keep_single
    )


def _standardised(table: np.ndarray) -> np.ndarray:
    centred = table - table.mean(0)
    return centred * (DEVIATION / (centred.std() or 1))


def _principal_components(table: np.ndarray, count: int) -> np.ndarray:
    axes = np.linalg.eigh(np.cov(table[::10], rowvar=False)).eigenvectors[:, -count:]
    return table @ axes.astype(np.float32)


def _random(rows: int, dimensions: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((rows, dimensions), np.float32) * DEVIATION
