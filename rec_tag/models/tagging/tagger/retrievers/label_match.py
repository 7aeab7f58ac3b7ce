"""The label-name matcher: whether a tag's name, or a part of it, is in the text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.contracts import Context
from rec_tag.models.tagging.tagger.index import TagNames, TrainingIndex, bare_names
from rec_tag.models.tagging.tagger.retrievers.base import (
    PROPOSALS,
    CandidateTags,
    Proposals,
    Query,
    Retriever,
    RetrieverOutput,
    Search,
    scaled_log,
)
from rec_tag.models.tagging.tagger.tagged_rows import TaggedRows
from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.sparse import CooBatch, CsrMatrix, best_of_rows, to_csr
from rec_tag.text.batches import map_texts
from rec_tag.text.name_matcher import NameMatcher
from rec_tag.text.tfidf import BagOfTerms, Terms
from rec_tag.text.words import Words

TAGS_PER_TERM = 100
PHRASE_WORDS = 4  # A longer name is looked for by its start.

_STEMS = Terms(unit="stem", ngrams=(1, 1))


class LabelMatch(Retriever):
    def __init__(self, context: Context, index: TrainingIndex) -> None:
        super().__init__(context, index)
        self.names = _Names(index.tags)
        self.matches = self.names.phrases.presence(index.texts)

    def fit(self, context: Context, train: TaggedRows) -> Search:
        phrase_of = self.names.phrases.matcher.phrase_of
        rates = [_MatchRates(each[train.rows], phrase_of, train.labels) for each in self.matches]
        return _Search(self.names, rates)


class _Names:
    def __init__(self, tags: TagNames) -> None:
        bare = bare_names(tags.names)
        self.stems = _NameTerms(bare, _STEMS)
        self.characters = _NameTerms(bare, Terms(unit="character", ngrams=(4, 4)))
        self.descriptions = (
            _NameTerms(tags.descriptions, _STEMS) if any(tags.descriptions) else None
        )
        self.lengths = FrozenArray(np.log1p(np.diff(self.stems.matrix.indptr)))
        self.qualified = FrozenArray(np.array(bare, object) != np.array(tags.names, object))
        self.phrases = _Phrases(bare)


class _Search:
    def __init__(self, names: _Names, rates: list[_MatchRates]) -> None:
        self.names, self.rates = names, rates

    def __call__(self, query: Query) -> list[RetrieverOutput]:
        names, words = self.names, query.words
        stems, characters = names.stems.find(words), names.characters.find(words)

        def features(candidates: CandidateTags) -> list[tf.Tensor]:
            tags = candidates.tags
            in_text, in_title = names.phrases.times(words, tags)
            return [
                *names.stems.shares(stems, tags),
                *names.characters.shares(characters, tags),
                names.lengths[tags],
                names.qualified[tags],
                *self.rates[0].features(in_text, candidates),
                *self.rates[1].features(in_title, candidates),
            ]

        outputs = [RetrieverOutput(names.stems.propose(stems), features, strong=1)]
        return outputs if names.descriptions is None else [*outputs, names.descriptions(query)]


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
    """Whole names, in a text and in its title."""

    def __init__(self, names: Sequence[str]) -> None:
        self.matcher = NameMatcher(Words(tf.constant(names)).of("stem"), PHRASE_WORDS)
        self.phrase_of = FrozenArray(self.matcher.phrase_of, np.int32)

    def times(self, words: Words, tags: tf.Tensor) -> list[tf.Tensor]:
        """How many times each name [B, C] is in the text, and in its title."""
        return tf.unstack(self._find(words).per_row(self.phrase_of[tags]), 2, axis=2)

    def presence(self, texts: np.ndarray) -> list[sparse.csr_array]:
        """[N, phrases] ones, for the texts and for their titles."""

        def find(batch: tf.Tensor) -> list[tf.SparseTensor]:
            found = self._find(Words(batch))
            places = tf.unstack(tf.sign(found.values), 2, axis=1)
            return [found.valued(each).to_sparse_tensor(self.matcher.size) for each in places]

        return [*map(to_csr, zip(*map_texts(find, texts, "Finding tag names"), strict=True))]

    def _find(self, words: Words) -> CooBatch:
        """How many times each name is in each text, and in its title: [E, 2]."""
        rows, ends, phrases = self.matcher(words.of("stem"))
        in_title = tf.cast(ends <= tf.gather(words.title_lengths, rows), tf.float32)
        times = tf.stack([tf.ones_like(in_title), in_title], axis=1)
        return CooBatch(tf.size(words.texts), rows, phrases, times).merged()[0]


class _MatchRates:
    """How often a tag's whole name was found in training, and how often the tag was then right."""

    def __init__(
        self, found: sparse.csr_array, phrase_of: np.ndarray, labels: sparse.csr_array
    ) -> None:
        by_tag = found[:, phrase_of]
        self.matches = FrozenArray(by_tag.sum(0))
        self.right = FrozenArray(by_tag.multiply(labels).sum(0))

    def features(self, times: tf.Tensor, candidates: CandidateTags) -> list[tf.Tensor]:
        matches, right = self.matches[candidates.tags], self.right[candidates.tags]
        precision = (right + 0.3) / (matches + 1.5)
        recall = (right + 0.5) / (candidates.counts + 1.5)
        found = tf.sign(times)
        return [
            tf.math.log1p(times),
            scaled_log(matches, 1),
            scaled_log(precision, 0.02),
            found * precision,
            recall,
            (1 - found) * tf.math.log(tf.maximum(1 - recall, 1e-3)),
        ]
