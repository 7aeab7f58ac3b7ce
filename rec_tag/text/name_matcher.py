"""Finding the names of tags in texts, as runs of whole words."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from rec_tag.ops.hashing import HashIndex, hash_terms
from rec_tag.ops.ragged import row_numbers


class Matches(NamedTuple):
    """One entry for each place at which a name stands, ordered by row."""

    rows: tf.Tensor  # [E] int32
    ends: tf.Tensor  # [E] int64: how many words of the row there are up to the name's end.
    phrases: tf.Tensor  # [E] int32


class NameMatcher:
    """Names and texts are given as words [N, (words)], in one form, such as their stems.

    Names with the same first `max_words` words are one phrase. `phrase_of` has each name's number
    among the `size` phrases. A name with no word is never found.
    """

    def __init__(self, names: tf.RaggedTensor, max_words: int) -> None:
        self.max_words = max_words
        runs = names.with_values(self._run_hashes(names.values))
        from_first_word = runs.to_tensor(-1, shape=[None, 1, max_words])[:, 0]
        last = tf.clip_by_value(names.row_lengths(), 1, max_words) - 1
        hashes = tf.gather(from_first_word, last, batch_dims=1)
        distinct, self.phrase_of = np.unique(hashes, return_inverse=True)
        self.index, self.size = HashIndex(distinct), len(distinct)

    def __call__(self, words: tf.RaggedTensor) -> Matches:
        phrases = self.index(tf.reshape(self._run_hashes(words.values), [-1]))
        found = tf.where(phrases >= 0)[:, 0]
        first = found // self.max_words
        rows = tf.gather(row_numbers(words, tf.int32), first)
        ends = first + found % self.max_words + 1 - tf.gather(words.row_starts(), rows)
        inside = ends <= tf.gather(words.row_lengths(), rows)
        return Matches(
            rows[inside], ends[inside], tf.cast(tf.gather(phrases, found), tf.int32)[inside]
        )

    def _run_hashes(self, words: tf.Tensor) -> tf.Tensor:
        """[words, max_words]: of the 1, 2, ... words from each on, even past its text's end."""
        runs = [hashes := hash_terms(words)]
        for ahead in range(1, self.max_words):
            following = tf.pad(hashes, [[0, ahead]])[ahead:]
            runs.append(tf.bitwise.right_shift(runs[-1], 1) ^ following)
        return tf.stack(runs, axis=1)
