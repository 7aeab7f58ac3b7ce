"""Tokens, and the places among them where a tag's name is spelled out."""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.ragged import join_rows
from rec_tag.text.name_matcher import NameMatcher
from rec_tag.text.vocabulary import Vocabulary, truncate
from rec_tag.text.words import split_words

MAX_WORDS = 8  # A longer name is looked for by its start.
_LINE_BREAK = " \N{SYMBOL FOR NEWLINE} "  # A word, so that a net can tell where the title ends.


class TokensAndMentions:
    """Texts [B] to token ids [B, (T)] and mentions [B, (M), 2].

    A mention is a tag's number and how many tokens there are up to its end. It matches whole words:
    "cast irons" mentions `cast-iron` and `iron`, and "eggplant" does not mention `eggs`.
    """

    def __init__(self, vocabulary: Vocabulary, names: Sequence[str]) -> None:
        self.vocabulary = vocabulary
        words = split_words(tf.constant(names, tf.string))
        phrases = join_rows(words, " ")
        self.name_tokens: list[list[int]] = vocabulary(phrases).to_list()

        # A phrase goes to the tag that is spelled just so, and else to the most frequent one.
        phrases = tf.concat([phrases, *_singulars_and_plurals(phrases)], axis=0)
        self.matcher = NameMatcher(tf.strings.split(phrases), MAX_WORDS)
        _, first = np.unique(self.matcher.phrase_of, return_index=True)
        self.tag_of = FrozenArray(first % len(names), np.int32)

    def embedding(self, mask_zero: bool = False) -> keras.layers.Layer:
        return self.vocabulary.embedding(mask_zero)

    def __call__(self, texts: tf.Tensor) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        limit = self.vocabulary.max_tokens
        lines = tf.strings.regex_replace(truncate(texts, limit), r"\s*(\n\s*|$)", _LINE_BREAK)
        words = split_words(lines)[:, :limit]
        pieces = self.vocabulary(words.values)  # [words, (1 or more)]
        tokens = words.with_values(pieces).merge_dims(1, 2)

        rows, word_ends, phrases = self.matcher(words)
        last_words = tf.gather(words.row_starts(), rows) + word_ends - 1
        ends = tf.gather(pieces.row_limits(), last_words) - tf.gather(tokens.row_starts(), rows)
        mentions = tf.stack([self.tag_of[phrases], tf.cast(ends, tf.int32)], axis=1)
        starts = tf.searchsorted(
            rows[ends <= limit], tf.range(tf.size(texts) + 1), out_type=tf.int64
        )
        return tokens[:, :limit], tf.RaggedTensor.from_row_splits(mentions[ends <= limit], starts)


def _singulars_and_plurals(phrases: tf.Tensor) -> list[tf.Tensor]:
    """English guesses. A wrong one is seldom a word, and then the net learns to pass it over."""
    rules = (("s", ""), ("es", ""), ("ies", "y"), ("", "s"), ("", "es"), ("y", "ies"))
    return [
        tf.strings.regex_replace(phrases, f"([a-z]{{2}}){old}$", rf"\1{new}") for old, new in rules
    ]
