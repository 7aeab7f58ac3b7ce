"""Texts to the token ids of their sentences."""

from __future__ import annotations

from dataclasses import dataclass

from rec_tag import encoders, ops, text
from rec_tag.lazy import keras, tf

_SENTENCE_END = r"""[.!?]+["'”’)]*\s|[。！？]+[”」]*|\n"""


@dataclass(frozen=True)
class Sentences:
    """A sentence of more than `width` tokens goes on as the next, so text needs no full stops."""

    vocabulary: text.Vocabulary
    width: int

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """[B] to [B, (sentences), (1 to width)]: the vocabulary's `max_tokens` first tokens."""
        limit = self.vocabulary.max_tokens
        texts = tf.strings.substr(texts, 0, limit * encoders.BYTES_PER_TOKEN, unit="UTF8_CHAR")
        marked = tf.strings.regex_replace(texts, _SENTENCE_END, "\\0\x01")
        sentences = tf.strings.split(marked, "\x01")
        tokens = self.vocabulary.tokenize(sentences.values)
        places = tf.ragged.range(tokens.row_lengths())  # Of each token in its sentence.

        def by_text(values: tf.RaggedTensor, filler: int) -> tf.RaggedTensor:
            values = sentences.with_values(values).merge_dims(1, 2)[:, :limit]
            empty = tf.cast(values.row_lengths() == 0, tf.int64)
            fillers = tf.fill([tf.reduce_sum(empty)], tf.constant(filler, values.dtype))
            return tf.concat([values, tf.RaggedTensor.from_row_lengths(fillers, empty)], axis=1)

        ids = by_text(tokens, self.vocabulary.unknown_id)
        starts = tf.where(by_text(places, 0).values % self.width == 0)[:, 0]
        return tf.RaggedTensor.from_value_rowids(
            tf.RaggedTensor.from_row_starts(ids.values, starts),
            tf.gather(ops.row_numbers(ids), starts),
            ids.nrows(),
        )

    def embedding(self, mask_zero: bool = False) -> keras.layers.Layer:
        return self.vocabulary.embedding(mask_zero)
