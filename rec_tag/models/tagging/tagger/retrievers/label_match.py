"""Evidence from the tags' names: whether they, or parts of them, are in the text."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.models.tagging.tagger.retrievers.base import (
    PROPOSALS,
    Candidates,
    Memory,
    Query,
    RetrieverOutput,
    log,
)
from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.hashing import HashIndex, hash_terms
from rec_tag.ops.ragged import row_numbers
from rec_tag.ops.sparse import CooBatch, CsrMatrix, best_of_rows
from rec_tag.text.batches import map_texts
from rec_tag.text.tfidf import BagOfTerms, Terms
from rec_tag.text.words import Words

TAGS_PER_TERM = 100
PHRASE_WORDS = 4  # A longer name is looked for by its start.


class LabelNameMatcher:
    def __init__(self, memory: Memory, names: Sequence[str]) -> None:
        # In "bass (fish)" the brackets only say which bass is meant.
        bare = [re.sub(r"\s+\(.*\)$", "", name) for name in names]
        self.stems = _Parts(bare, Terms(unit="stem", ngrams=(1, 1)))
        self.letters = _Parts(bare, Terms(unit="character", ngrams=(4, 4)))
        self.tags_of = CsrMatrix(best_of_rows(self.stems.matrix.T, TAGS_PER_TERM))
        self.lengths = FrozenArray(np.log1p(np.diff(self.stems.matrix.indptr)))
        self.qualified = FrozenArray(np.array(list(map(str.__ne__, bare, names))))
        self.phrases = _Phrases(memory, bare)

    def __call__(self, query: Query) -> list[RetrieverOutput]:
        stems, letters = self.stems.find(query.words), self.letters.find(query.words)
        in_text, in_title = tf.unstack(stems.values, 2, axis=1)
        shares, _ = self.tags_of.times(stems.valued(in_text + in_title)).merged()

        def describe(candidates: Candidates) -> list[tf.Tensor]:
            tags = candidates.tags
            return [
                *self.stems.shares(stems, tags),
                *self.letters.shares(letters, tags),
                self.lengths[tags],
                self.qualified[tags],
                *self.phrases.describe(query, candidates),
            ]

        return [RetrieverOutput([shares.best(PROPOSALS)[0]], describe)]


class _Parts:
    """Names as bags of terms, in which the rarer terms have the larger shares."""

    def __init__(self, names: Sequence[str], kind: Terms) -> None:
        self.kind = kind
        bag, matrix = BagOfTerms.fit(names, replace(kind, min_texts=1, max_terms=2**31 - 1))
        self.index = bag.blocks[0].index
        self.matrix = matrix.power(2)  # So a row adds up to 1.
        self.terms_of = CsrMatrix(self.matrix)

    def find(self, words: Words) -> CooBatch:
        """Each text's terms, with [E, 2] ones for being in it, and in its title."""

        def present(kind: Terms) -> CooBatch:
            terms = kind.count(words)
            columns = tf.cast(tf.gather(self.index(terms.hashes), terms.terms), tf.int32)
            ones = tf.ones_like(columns, tf.float32)
            return CooBatch(terms.batch_size, terms.rows, columns, ones).where(columns >= 0)

        text, title = present(self.kind), present(replace(self.kind, title_only=True))
        return text.valued(tf.stack([text.values, title.at(text.rows, text.columns)], axis=1))

    def shares(self, found: CooBatch, tags: tf.Tensor) -> list[tf.Tensor]:
        """How much of each name [B, C] is in the text, and in its title."""
        terms = self.terms_of[tf.reshape(tags, [-1])]
        present = found.at(terms.rows // tf.shape(tags)[1], terms.columns)
        shares = terms.valued(terms.values[:, None] * present).row_sums()
        return tf.unstack(tf.reshape(shares, [-1, tags.shape[1], 2]), axis=2)


class _Phrases:
    """Whole names in a text and in its title, and how often such a match was right in training."""

    def __init__(self, memory: Memory, names: Sequence[str]) -> None:
        hashes = np.concatenate(map_texts(_phrase_hashes, names, "Reading tag names"))
        distinct, phrase_of = np.unique(hashes, return_inverse=True)
        self.index = HashIndex(distinct)
        self.phrase_of = FrozenArray(phrase_of, np.int32)

        labels = memory.labels.tocoo()
        batches = map_texts(lambda t: self._find(Words(t)), memory.texts, "Finding tag names")
        self.matches, self.right = [], []
        for place in range(2):
            found = sparse.vstack([_marks(cells, place, len(distinct)) for cells in batches])
            right = found[labels.row, phrase_of[labels.col]] * labels.data
            self.matches.append(FrozenArray(found.sum(0)[phrase_of]))
            self.right.append(FrozenArray(np.bincount(labels.col, right, len(names))))

    def describe(self, query: Query, candidates: Candidates) -> list[tf.Tensor]:
        tags, features = candidates.tags, []
        places = tf.unstack(self._find(query.words).per_row(self.phrase_of[tags]), 2, axis=2)
        for times, all_matches, all_right in zip(places, self.matches, self.right, strict=True):
            found = tf.sign(times)
            matches = all_matches[tags] - found * query.left_out[:, None]
            right = all_right[tags] - found * candidates.own
            precision = (right + 0.3) / (matches + 1.5)
            recall = (right + 0.5) / (candidates.counts + 1.5)
            features += [
                tf.math.log1p(times),
                log(matches, 1),
                log(precision, 0.02),
                found * precision,
                recall,
                (1 - found) * tf.math.log(tf.maximum(1 - recall, 1e-3)),
            ]
        return features

    def _find(self, words: Words) -> CooBatch:
        """How many times each name is in each text, and in its title: [E, 2]."""
        stems = words.of("stem")
        phrases = self.index(tf.reshape(_run_hashes(stems), [-1]))
        found = tf.where(phrases >= 0)[:, 0]
        first = found // PHRASE_WORDS
        rows = tf.gather(row_numbers(stems, tf.int32), first)
        ends = tf.stack([stems.row_limits(), stems.row_starts() + words.title_lengths], axis=1)
        inside = (first + found % PHRASE_WORDS)[:, None] < tf.gather(ends, rows)
        columns = tf.cast(tf.gather(phrases, found), tf.int32)
        return CooBatch(tf.size(words.texts), rows, columns, tf.cast(inside, tf.float32)).merged()[
            0
        ]


def _run_hashes(stems: tf.RaggedTensor) -> tf.Tensor:
    """[words, PHRASE_WORDS]: of the 1, 2, ... words from each on, even past its text's end."""
    runs = [hashes := hash_terms(stems.values)]
    for ahead in range(1, PHRASE_WORDS):
        following = tf.pad(hashes, [[0, ahead]])[ahead:]
        runs.append(tf.bitwise.right_shift(runs[-1], 1) ^ following)
    return tf.stack(runs, axis=1)


def _phrase_hashes(names: tf.Tensor) -> tf.Tensor:
    """-1 for a name with no word."""
    stems = Words(names).of("stem")
    runs = stems.with_values(_run_hashes(stems)).to_tensor(-1, shape=[None, 1, PHRASE_WORDS])
    last = tf.clip_by_value(stems.row_lengths(), 1, PHRASE_WORDS) - 1
    return tf.gather(runs[:, 0], last, batch_dims=1)


def _marks(cells: CooBatch, place: int, width: int) -> sparse.csr_array:
    entries = np.sign(cells.values.numpy()[:, place]), (cells.rows.numpy(), cells.columns.numpy())
    return sparse.csr_array(entries, (int(cells.height), width))
