"""The lexical retriever: the texts that share a text's terms, and the tags that they go with."""

from dataclasses import replace

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.models.tagging.tagger.index import TrainingIndex
from rec_tag.models.tagging.tagger.retrievers.base import (
    PROPOSALS,
    CandidateTags,
    Proposals,
    Query,
    RetrieverOutput,
    scaled_log,
)
from rec_tag.models.tagging.tagger.retrievers.neighbours import NEIGHBOURS, vote
from rec_tag.ops.frozen import FrozenArray, round_to_half
from rec_tag.ops.hashing import hash_terms
from rec_tag.ops.ragged import row_numbers
from rec_tag.ops.sparse import CooBatch, CsrMatrix, best_of_product, best_of_rows
from rec_tag.text.privacy import MIN_TEXTS
from rec_tag.text.tfidf import Terms

# These bound the work for one text, however many texts and tags there are.
TERMS_READ = 48
MIN_TEXTS_PER_TERM, MAX_TEXTS_PER_TERM = 128, 400
TAGS_PER_TERM = 256

MIN_RATE = 0.015  # A term says nothing of a tag that a smaller share of its texts have.
PSEUDO_COUNT = 2.0  # So many texts without the tag are added to each term's.

_BIGRAMS = Terms(unit="stem", ngrams=(2, 2), scale=0.6)
_WORDS = (
    Terms(unit="stem", ngrams=(1, 1), max_terms=4_000_000),
    Terms(unit="prefix", ngrams=(1, 1), scale=0.7),
)
_TITLE = Terms(unit="stem", ngrams=(1, 1), title_only=True, scale=0.8)


class LexicalRetriever:
    def __init__(self, index: TrainingIndex, labels: CsrMatrix, keep_single: bool) -> None:
        words = (*_WORDS, _TITLE) if index.has_bodies else _WORDS
        kinds = [*(replace(kind, keep_single=keep_single) for kind in words), _BIGRAMS]
        self.labels, self.size = labels, len(index)
        self.bag, matrix = index.fit_terms(*kinds)
        lengths = np.sqrt(matrix.power(2).sum(1))
        matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
        by_term = matrix.T.tocsr()
        del matrix
        # Long lists cost time, and find better neighbours only in a large corpus.
        listed = int(np.clip(len(index) // 500, MIN_TEXTS_PER_TERM, MAX_TEXTS_PER_TERM))
        by_term.data = round_to_half(by_term.data)
        self.texts_of = CsrMatrix(best_of_rows(by_term, listed))

        frequency = np.diff(by_term.indptr)
        sizes = [block.size for block in self.bag.blocks]
        self.document_frequency = FrozenArray(frequency)
        self.min_frequency = FrozenArray(
            np.repeat([1 if kind.keep_single else MIN_TEXTS for kind in kinds], sizes)
        )
        self.tags_of = CsrMatrix(_frequent_pairs(by_term, index.labels))

    def __call__(self, query: Query) -> list[RetrieverOutput]:
        terms = self._terms(query)
        return [self._neighbours(query, terms), self._associations(query, terms)]

    def known_share(self, query: Query) -> tf.Tensor:
        """[B]: the share of a text's words that two other texts have. One such word is added."""
        stems = query.words.of("stem")
        rows, columns = row_numbers(stems), self.bag.blocks[0].index(hash_terms(stems.values))
        frequency = self.document_frequency[tf.maximum(columns, 0)]
        is_known = (columns >= 0) & (frequency - tf.gather(query.is_left_out, rows) >= MIN_TEXTS)
        known = tf.math.unsorted_segment_sum(tf.cast(is_known, tf.float32), rows, stems.nrows())
        return (known + 1) / tf.cast(stems.row_lengths() + 1, tf.float32)

    def _terms(self, query: Query) -> CooBatch:
        terms = CooBatch.of(self.bag(query.words))
        # Without its own row, a text's rarest terms would not be in the vocabulary.
        is_rarest = self.document_frequency[terms.columns] <= self.min_frequency[terms.columns]
        terms = terms.where(~is_rarest | (tf.gather(query.left_out_rows, terms.rows) < 0))
        lengths = tf.sqrt(terms.valued(terms.values**2).row_sums())
        terms = terms.valued(terms.values / tf.gather(lengths, terms.rows))
        return CooBatch.listed(*terms.best(TERMS_READ))

    def _neighbours(self, query: Query, terms: CooBatch) -> RetrieverOutput:
        texts, cosines = self.texts_of.times(terms).best_sums(NEIGHBOURS + 1, self.size)
        others = tf.where(texts == query.left_out_rows[:, None], 0.0, cosines)
        cosines, places = tf.math.top_k(others, NEIGHBOURS)
        texts = tf.where(cosines > 0, tf.gather(texts, places, batch_dims=1), -1)
        return vote(self.labels, texts, cosines, power=2)

    def _associations(self, query: Query, terms: CooBatch) -> RetrieverOutput:
        """From each term's rate of a tag: the share of the texts with the term that have it."""
        pairs, term = self.tags_of.follow(terms)
        cells, which = pairs.merged()
        frequency = tf.gather(
            self.document_frequency[terms.columns] - tf.gather(query.is_left_out, terms.rows), term
        )
        together = pairs.values - tf.gather(
            query.left_out_tags.at(cells.rows, cells.columns), which
        )
        rates = tf.nn.relu(together / (frequency + PSEUDO_COUNT) - MIN_RATE)
        weights = tf.gather(terms.values, term)
        sums = [
            cells.sums(part * weights, which)
            for part in (rates, rates**2, scaled_log(rates, 0.1) / 4)
        ]
        repeated = rates * scaled_log(together - 1, 1)
        maxima = [cells.maxima(part, which) for part in (rates, rates * weights, repeated)]
        overlaps = cells.maxima(rates * together, which)

        def features(candidates: CandidateTags) -> list[tf.Tensor]:
            *found, overlap = cells.features(candidates.tags, [*sums, *maxima, overlaps])
            return [
                *(scaled_log(part, 0.02) for part in found),
                scaled_log(overlap / (candidates.counts + 1), 0.01),
                scaled_log(terms.row_sums(), 1)[:, None],  # Grows with the text's length.
            ]

        return RetrieverOutput(Proposals(*cells.valued(sums[0]).best(PROPOSALS)), features)


def _frequent_pairs(by_term: sparse.csr_array, labels: sparse.csr_array) -> sparse.csr_array:
    """[terms, tags] counts of texts, wherever leaving one text out could give MIN_RATE."""
    frequency = np.diff(by_term.indptr)
    fewest = (frequency - 1 + PSEUDO_COUNT).astype(np.float32)
    shares = np.repeat(1 / fewest, frequency), by_term.indices, by_term.indptr
    pairs = best_of_product(
        sparse.csr_array(shares, by_term.shape), labels, TAGS_PER_TERM, MIN_RATE
    )
    pairs.data = np.round(pairs.data * np.repeat(fewest, np.diff(pairs.indptr)), 2)
    return pairs
