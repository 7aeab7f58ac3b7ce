"""Tokens, and the places among them where a tag's name is spelled out."""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from rec_tag.ops.hashing import HashIndex, hash_terms
from rec_tag.ops.ragged import join_rows, row_numbers
from rec_tag.text.vocabulary import Vocabulary, opening
from rec_tag.text.words import split_words

MOST_WORDS = 8  # Longer names are not looked for.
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
        self.spellings: list[list[int]] = vocabulary(phrases).to_list()
        self.widths = list(range(1, int(np.clip(max(words.row_lengths()), 1, MOST_WORDS)) + 1))

        # A phrase goes to the tag that is spelled just so, and else to the most frequent one.
        phrases = tf.concat([phrases, *_singulars_and_plurals(phrases)], axis=0)
        hashes, first = np.unique(hash_terms(phrases), return_index=True)
        self.index = HashIndex(hashes)
        self.tags = tf.Variable((first % len(names)).astype(np.int32), trainable=False, name="tags")

    def embedding(self, mask_zero: bool = False) -> keras.layers.Layer:
        return self.vocabulary.embedding(mask_zero)

    def __call__(self, texts: tf.Tensor) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        limit = self.vocabulary.max_tokens
        lines = tf.strings.regex_replace(opening(texts, limit), r"\s*(\n\s*|$)", _LINE_BREAK)
        words = split_words(lines)[:, :limit]
        pieces = self.vocabulary(words.values)  # [words, (1 or more)]
        tokens = words.with_values(pieces).merge_dims(1, 2)

        ends = pieces.row_limits() - tf.gather(tokens.row_starts(), row_numbers(words))
        ends = words.with_values(tf.cast(ends, tf.int32))
        ends = tf.concat([ends[:, width - 1 :] for width in self.widths], axis=1)
        places = self.index(hash_terms(tf.strings.ngrams(words, self.widths).values))
        mentions = tf.stack([tf.gather(self.tags, tf.maximum(places, 0)), ends.values], axis=1)
        found = ends.with_values((places >= 0) & (ends.values <= limit))
        return tokens[:, :limit], tf.ragged.boolean_mask(ends.with_values(mentions), found)


def _singulars_and_plurals(phrases: tf.Tensor) -> list[tf.Tensor]:
    """English guesses. A wrong one is seldom a word, and then the net learns to pass it over."""
    rules = (("s", ""), ("es", ""), ("ies", "y"), ("", "s"), ("", "es"), ("y", "ies"))
    return [
        tf.strings.regex_replace(phrases, f"([a-z]{{2}}){old}$", rf"\1{new}") for old, new in rules
    ]
