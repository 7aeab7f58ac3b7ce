"""The label-name matcher: whether a tag's name, or a part of it, is in the text."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.models.tagging.tagger.index import TagNames, TrainingIndex, bare_names
from rec_tag.models.tagging.tagger.retrievers.base import (
    PROPOSALS,
    CandidateTags,
    Proposals,
    Query,
    RetrieverOutput,
    scaled_log,
)
from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.sparse import CooBatch, CsrMatrix, best_of_rows
from rec_tag.text.batches import map_texts
from rec_tag.text.name_matcher import NameMatcher
from rec_tag.text.tfidf import BagOfTerms, Terms
from rec_tag.text.words import Words

TAGS_PER_TERM = 100
PHRASE_WORDS = 4  # A longer name is looked for by its start.

_STEMS = Terms(unit="stem", ngrams=(1, 1))


class LabelNameMatcher:
    def __init__(self, index: TrainingIndex, tags: TagNames) -> None:
        names, bare = tags.names, bare_names(tags.names)
        self.stems = _NameTerms(bare, _STEMS)
        self.characters = _NameTerms(bare, Terms(unit="character", ngrams=(4, 4)))
        self.descriptions = (
            _NameTerms(tags.descriptions, _STEMS) if any(tags.descriptions) else None
        )
        self.lengths = FrozenArray(np.log1p(np.diff(self.stems.matrix.indptr)))
        self.qualified = FrozenArray(np.array(list(map(str.__ne__, bare, names, strict=True))))
        self.phrases = _Phrases(index, bare)

    def __call__(self, query: Query) -> list[RetrieverOutput]:
        stems, characters = self.stems.find(query.words), self.characters.find(query.words)

        def features(candidates: CandidateTags) -> list[tf.Tensor]:
            tags = candidates.tags
            return [
                *self.stems.shares(stems, tags),
                *self.characters.shares(characters, tags),
                self.lengths[tags],
                self.qualified[tags],
                *self.phrases.features(query, candidates),
            ]

        outputs = [RetrieverOutput(self.stems.propose(stems), features, strong=1)]
        return outputs if self.descriptions is None else [*outputs, self.descriptions(query)]


class _NameTerms:
    """Names or descriptions as bags of terms, in which the rarer terms have the larger shares."""

    def __init__(self, names: Sequence[str], kind: Terms) -> None:
        self.kind = kind
        bag, matrix = BagOfTerms.fit(names, replace(kind, keep_single=True, max_terms=2**31 - 1))
        self.index = bag.blocks[0].index
        self.matrix = matrix.power(2)  # So a row adds up to 1.
        self.terms_of = CsrMatrix(self.matrix)
        self.tags_of = CsrMatrix(best_of_rows(self.matrix.T, TAGS_PER_TERM))

    def __call__(self, query: Query) -> RetrieverOutput:
        found = self.find(query.words)
        return RetrieverOutput(self.propose(found), lambda given: self.shares(found, given.tags))

    def propose(self, found: CooBatch) -> Proposals:
        """A term in the title counts twice."""
        shares, _ = self.tags_of.times(found.valued(tf.reduce_sum(found.values, 1))).merged()
        return Proposals(*shares.best(PROPOSALS))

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

    def __init__(self, index: TrainingIndex, names: Sequence[str]) -> None:
        self.matcher = NameMatcher(Words(tf.constant(names)).of("stem"), PHRASE_WORDS)
        phrase_of = self.matcher.phrase_of
        self.phrase_of = FrozenArray(phrase_of, np.int32)

        labels = index.labels.tocoo()
        batches = map_texts(lambda t: self._find(Words(t)), index.texts, "Finding tag names")
        self.matches, self.right = [], []
        for place in range(2):
            found = sparse.vstack([_presence(cells, place, self.matcher.size) for cells in batches])
            right = found[labels.row, phrase_of[labels.col]] * labels.data
            self.matches.append(FrozenArray(found.sum(0)[phrase_of]))
            self.right.append(FrozenArray(np.bincount(labels.col, right, len(names))))

    def features(self, query: Query, candidates: CandidateTags) -> list[tf.Tensor]:
        tags, features = candidates.tags, []
        places = tf.unstack(self._find(query.words).per_row(self.phrase_of[tags]), 2, axis=2)
        for times, all_matches, all_right in zip(places, self.matches, self.right, strict=True):
            found = tf.sign(times)
            matches = all_matches[tags] - found * query.is_left_out[:, None]
            right = all_right[tags] - found * candidates.left_out
            precision = (right + 0.3) / (matches + 1.5)
            recall = (right + 0.5) / (candidates.counts + 1.5)
            features += [
                tf.math.log1p(times),
                scaled_log(matches, 1),
                scaled_log(precision, 0.02),
                found * precision,
                recall,
                (1 - found) * tf.math.log(tf.maximum(1 - recall, 1e-3)),
            ]
        return features

    def _find(self, words: Words) -> CooBatch:
        """How many times each name is in each text, and in its title: [E, 2]."""
        rows, ends, phrases = self.matcher(words.of("stem"))
        in_title = tf.cast(ends <= tf.gather(words.title_lengths, rows), tf.float32)
        times = tf.stack([tf.ones_like(in_title), in_title], axis=1)
        return CooBatch(tf.size(words.texts), rows, phrases, times).merged()[0]


def _presence(cells: CooBatch, place: int, width: int) -> sparse.csr_array:
    entries = np.sign(cells.values.numpy()[:, place]), (cells.rows.numpy(), cells.columns.numpy())
    return sparse.csr_array(entries, (int(cells.height), width))
