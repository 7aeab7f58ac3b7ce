"""Reading a long text as consecutive windows of tokens, each of which the encoder sees alone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from rec_tag.contracts import Context
from rec_tag.encoders.encoder import SPECIAL_TOKENS, Encoder, token_keys
from rec_tag.encoders.loading import optional_encoder
from rec_tag.encoders.truncation import report_truncation
from rec_tag.ops.ragged import row_numbers
from rec_tag.progress import track

WINDOW_TOKENS = 64  # With [CLS] and [SEP].
DEFAULT_TOKENS = 512
_TEXTS_PER_CALL = 4096
_WINDOWS_PER_CALL = 1024


class Windows(NamedTuple):
    """The windows of N texts, in order. Every text has at least one, even if it is empty."""

    vectors: tf.Tensor  # [W, D]
    lengths: tf.Tensor  # [W] int32: the tokens in each window, without [CLS] and [SEP].
    rows: tf.Tensor  # [W] int32: the text that each window belongs to.
    positions: tf.Tensor  # [W] int32: 0 for a text's first window, 1 for its second, and so on.

    def mean(self, logits: tf.Tensor | float = 0.0) -> tf.Tensor:
        """[N, D]: the mean of each text's windows, weighted by length times exp(`logits` [W])."""
        logits += tf.math.log(tf.cast(tf.maximum(self.lengths, 1), tf.float32))
        weights = tf.exp(logits - tf.gather(tf.math.segment_max(logits, self.rows), self.rows))
        weights /= tf.gather(tf.math.segment_sum(weights, self.rows), self.rows)
        return tf.math.segment_sum(self.vectors * weights[:, None], self.rows)


@dataclass(frozen=True)
class WindowedEncoder:
    """Encodes up to `max_windows` windows of a text. The first gives `encoder`'s own vector."""

    encoder: Encoder
    max_windows: int

    @property
    def window_tokens(self) -> int:
        """How many of a text's tokens fit in one window."""
        return self.encoder.max_tokens - SPECIAL_TOKENS

    @property
    def max_tokens(self) -> int:
        """How many of a text's tokens are read."""
        return self.max_windows * self.window_tokens

    def __call__(self, texts: tf.Tensor) -> Windows:
        """The windows of [N] strings, in ops that can be exported."""
        tokens, rows, positions = self._split(texts)
        lengths = tf.cast(tokens.row_lengths(), tf.int32)
        return Windows(self.encoder.encode_tokens(tokens), lengths, rows, positions)

    def encode_all(self, context: Context, texts: Sequence[str]) -> Windows:
        """The same for one or more training texts, through the vector cache.

        Each window is cached by itself, so reading more of a text costs only its new windows.
        """
        parts = []
        for start in range(0, len(texts), _TEXTS_PER_CALL):
            batch = self._as_tensor(texts[start : start + _TEXTS_PER_CALL])
            tokens, rows, positions = self._split(batch)
            # A first window shares the cache entry of its text, if both have the same tokens.
            keys, own = token_keys(tokens), token_keys(self.encoder.tokenize(batch))
            by_text = (positions == 0) & (keys == tf.gather(own, rows))
            parts.append((keys, by_text, tokens.row_lengths(), rows + start, positions))
        keys, by_text, *indices = map(np.concatenate, zip(*parts, strict=True))
        lengths, rows, positions = (part.astype(np.int32) for part in indices)

        vectors = np.empty((len(keys), self.encoder.dimensions), np.float32)
        vectors[by_text] = context.vectors(self.encoder, [texts[row] for row in rows[by_text]])
        later = [key.decode() for key in keys[~by_text]]
        vectors[~by_text] = context.vectors(_TokenKeyEncoder(self.encoder), later)
        return Windows(*map(tf.constant, (vectors, lengths, rows, positions)))

    def count_windows(self, texts: Sequence[str]) -> np.ndarray:
        """[N]: how many windows of each text would be read. Nothing is encoded."""
        starts = range(0, len(texts), _TEXTS_PER_CALL)
        batches = (self._as_tensor(texts[start : start + _TEXTS_PER_CALL]) for start in starts)
        return np.concatenate([np.bincount(self._split(batch)[1]) for batch in batches])

    def report_truncation(self, texts: Sequence[str], remedy: str) -> None:
        """Log what share of `texts` goes on beyond the last window. `remedy` is a sentence."""
        report_truncation("The encoder", self.encoder.tokenizer, self.max_tokens, texts, remedy)

    def _as_tensor(self, texts: Sequence[str]) -> tf.Tensor:
        return tf.constant([text.encode(errors="ignore") for text in texts], tf.string)

    def _split(self, texts: tf.Tensor) -> tuple[tf.RaggedTensor, tf.Tensor, tf.Tensor]:
        """Token ids [W, (tokens)], with each window's text and position."""
        tokens = self.encoder.tokenize(texts, self.max_tokens + SPECIAL_TOKENS)
        firsts = tokens.row_starts()
        ends = tf.maximum(tokens.row_limits(), firsts + 1)
        starts = tf.ragged.range(firsts, ends, self.window_tokens)  # [N, (windows)]
        rows = row_numbers(starts, tf.int32)
        positions = (starts.values - tf.gather(firsts, rows)) // self.window_tokens
        windows = tf.RaggedTensor.from_row_starts(tokens.values, starts.values, validate=False)
        return windows, rows, tf.cast(positions, tf.int32)


class _TokenKeyEncoder:
    """Presents windows to the vector cache, as texts that list their token ids."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self.key, self.dimensions = encoder.key and f"{encoder.key}-windows", encoder.dimensions

    def encode_all(self, texts: Sequence[str]) -> np.ndarray:
        vectors = np.empty((len(texts), self.dimensions), np.float32)
        for start in track(range(0, len(texts), _WINDOWS_PER_CALL), "Encoding long texts"):
            batch = slice(start, start + _WINDOWS_PER_CALL)
            tokens = tf.strings.to_number(tf.strings.split(texts[batch]), tf.int32)
            vectors[batch] = self.encoder.encode_tokens(tokens)
        return vectors


def optional_windowed_encoder(
    name: str, max_tokens: int | None, texts: Sequence[str]
) -> WindowedEncoder | None:
    """As `optional_encoder`, with enough windows for a BERT input of `max_tokens` tokens."""
    max_tokens = max_tokens or DEFAULT_TOKENS
    encoder = optional_encoder(name, min(max_tokens, WINDOW_TOKENS), texts)
    if encoder is None:
        return None
    windows = -(-(max_tokens - SPECIAL_TOKENS) // (encoder.max_tokens - SPECIAL_TOKENS))
    return WindowedEncoder(encoder, windows)
