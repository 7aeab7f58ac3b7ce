"""Byte-level byte-pair encoding, the tokenizer of RoBERTa. TensorFlow has no op for it."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from rec_tag.encoders.tokenizers.tokenizer import BOUNDARY, WHITESPACE, valid_utf8
from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.ragged import row_numbers

_WORD = rf"'s|'t|'re|'ve|'m|'ll|'d| ?\pL+| ?\pN+| ?[^{WHITESPACE}\pL\pN]+|[{WHITESPACE}]+"
_NO_MERGE = 2**31 - 1


def byte_characters() -> list[str]:
    """How the vocabulary spells each byte: as in Latin-1 if that is visible, or else from Ā on."""
    hidden = [byte for byte in range(256) if not chr(byte).isprintable() or byte == ord(" ")]
    return [chr(256 + hidden.index(byte) if byte in hidden else byte) for byte in range(256)]


class BytePairTokenizer:
    """`merges` are pairs of tokens, in the order in which they are joined."""

    def __init__(
        self,
        vocabulary: list[str],
        merges: Sequence[tuple[str, str]],
        unknown_id: int,
        prefix_space: bool,
    ) -> None:
        self.vocabulary, self.unknown_id, self.prefix_space = vocabulary, unknown_id, prefix_space
        ids = {token: number for number, token in enumerate(vocabulary)}
        every_byte = [bytes([byte]) for byte in range(256)]
        self.byte_ids = _table(every_byte, [ids[each] for each in byte_characters()], tf.string)
        ranks = {(ids[a] << 32) + ids[b]: rank for rank, (a, b) in enumerate(merges)}
        self.ranks = _table(list(ranks), list(ranks.values()), tf.int64)
        self.merged_ids = FrozenArray(np.array([ids[a + b] for a, b in merges]), np.int32)

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        words = self._words(valid_utf8(texts))
        distinct, source = tf.unique(words.values)
        pieces = tf.gather(self._merged(tf.strings.bytes_split(distinct)), source)
        return words.with_values(pieces).merge_dims(1, 2)

    def _words(self, texts: tf.Tensor) -> tf.RaggedTensor:
        if self.prefix_space:
            texts = tf.strings.regex_replace(texts, "^[^ ]", r" \0")
        # The last space before a word goes with the word. RE2 has no lookahead to say that.
        before_word = f"[{WHITESPACE}][^{WHITESPACE}]"
        texts = tf.strings.regex_replace(texts, before_word, BOUNDARY + rb"\0")
        return tf.strings.split(tf.strings.regex_replace(texts, _WORD, rb"\0" + BOUNDARY), BOUNDARY)

    def _merged(self, words: tf.RaggedTensor) -> tf.RaggedTensor:
        """Bytes [W, (bytes)] to ids [W, (ids)]. Each round joins the best pair of every word."""

        def pair_ranks(ids: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
            """Of each token with the next."""
            wide = tf.cast(ids, tf.int64)
            ranks = self.ranks.lookup(wide * 2**32 + _shifted(wide, -1))
            return tf.where(rows == _shifted(rows, -1), ranks, _NO_MERGE)

        def merge(ids: tf.Tensor, rows: tf.Tensor, ranks: tf.Tensor) -> tuple[tf.Tensor, ...]:
            best = (ranks == tf.gather(tf.math.segment_min(ranks, rows), rows)) & (
                ranks < _NO_MERGE
            )
            # In a run such as "aaaa" the pairs overlap, and every other one is joined.
            places, runs = tf.range(tf.size(ids)), tf.cumsum(tf.cast(~best, tf.int32))
            starts = tf.math.segment_min(tf.where(best, places, _NO_MERGE), runs)
            joined = best & ((places - tf.gather(starts, runs)) % 2 == 0)
            ids = tf.where(joined, self.merged_ids[tf.where(joined, ranks, 0)], ids)
            kept = tf.where(_shifted(tf.cast(joined, tf.int32), 1) < 1)[:, 0]
            ids, rows = tf.gather(ids, kept), tf.gather(rows, kept)
            return ids, rows, pair_ranks(ids, rows)

        ids, rows = self.byte_ids.lookup(words.values), row_numbers(words)
        ids, rows, _ = tf.while_loop(
            lambda ids, rows, ranks: tf.reduce_any(ranks < _NO_MERGE),
            merge,
            (ids, rows, pair_ranks(ids, rows)),
            shape_invariants=(tf.TensorShape([None]),) * 3,
        )
        splits = tf.searchsorted(rows, tf.range(words.nrows() + 1), out_type=tf.int64)
        return tf.RaggedTensor.from_row_splits(ids, splits, validate=False)


def _shifted(values: tf.Tensor, steps: int) -> tf.Tensor:
    """Each value's predecessor (1) or successor (-1), and -1 where there is none."""
    padded = tf.pad(values, [[1, 1]], constant_values=-1)
    return padded[:-2] if steps == 1 else padded[2:]


def _table(keys: list, values: list[int], dtype: tf.DType) -> tf.lookup.StaticHashTable:
    entries = tf.lookup.KeyValueTensorInitializer(keys, values, dtype, tf.int32)
    return tf.lookup.StaticHashTable(entries, default_value=_NO_MERGE)
