"""The tags that go with a text's terms."""

import numpy as np
import tensorflow as tf

from rec_tag.contracts import Context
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
from rec_tag.ops.sparse import CooBatch, CsrMatrix

TERMS_READ = 48  # This bounds the work for one text.
MIN_RATE = 0.015  # A term says nothing of a tag that a smaller share of its texts have.
PSEUDO_COUNT = 2.0  # So many texts without the tag are added to each term's.


class TermAssociations(Retriever):
    """Goes by each term's rate of a tag: the share of the texts with the term that have it."""

    def fit(self, context: Context, train: TaggedRows) -> Search:
        pairs, totals = train.pairs.copy(), train.term_frequencies + PSEUDO_COUNT
        pairs.data[pairs.data < MIN_RATE * np.repeat(totals, np.diff(pairs.indptr))] = 0
        pairs.eliminate_zeros()
        return _Search(CsrMatrix(pairs), FrozenArray(totals))


class _Search:
    def __init__(self, tags_of: CsrMatrix, totals: FrozenArray) -> None:
        self.tags_of, self.totals = tags_of, totals

    def __call__(self, query: Query) -> list[RetrieverOutput]:
        terms = CooBatch.listed(*query.terms.best(TERMS_READ))
        pairs, term = self.tags_of.follow(terms)
        cells, which = pairs.merged()
        together, weights = pairs.values, tf.gather(terms.values, term)
        rates = tf.nn.relu(together / tf.gather(self.totals[terms.columns], term) - MIN_RATE)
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

        return [RetrieverOutput(Proposals(*cells.valued(sums[0]).best(PROPOSALS)), features)]
