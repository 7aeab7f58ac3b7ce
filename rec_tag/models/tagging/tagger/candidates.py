"""The candidate generator: from texts to candidate tags and their features."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from rec_tag.contracts import Context
from rec_tag.models.tagging.tagger.retrievers.base import (
    PROPOSALS,
    CandidateTags,
    Proposals,
    Query,
    Retriever,
    scaled_log,
)
from rec_tag.models.tagging.tagger.tagged_rows import TaggedRows
from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.sparse import CooBatch
from rec_tag.ops.vectors import centre_and_normalise
from rec_tag.reranking.fusion import RankedList, fuse, soft_ranks
from rec_tag.text.batches import STRINGS
from rec_tag.text.words import Words


class Candidates(NamedTuple):
    tags: tf.Tensor  # [B, C] int32; -1 pads.
    priors: tf.Tensor  # [B, C] logits, from the fused ranks.
    features: tf.Tensor  # [B, C, F]
    known_shares: tf.Tensor  # [B], of a text's words.
    strong_features: tf.Tensor  # The places of those that would rank well on their own.


type Generate = Callable[[tf.Tensor, tf.Tensor], Candidates]


class GeneratorConfig(NamedTuple):
    """What the reranker's features depend on, so a refit has to keep it."""

    retrievers: tuple[type[Retriever], ...]
    width: int  # How many candidates a text gets.
    texts: int  # A tag's count is given as if there were so many.


class CandidateGenerator:
    """A tag needs an example in `train` to be a candidate, unless the mask `zero_shot` has it."""

    def __init__(
        self,
        context: Context,
        retrievers: Sequence[Retriever],
        train: TaggedRows,
        config: GeneratorConfig,
        zero_shot: np.ndarray,
    ) -> None:
        self.config = config
        self.width = min(config.width, len(train.counts))
        self.count_unit = len(train) / config.texts
        self.counts, self.zero_shot = FrozenArray(train.counts), FrozenArray(zero_shot)
        self.frequent = FrozenArray(np.argsort(-train.counts, stable=True)[: self.width], np.int32)
        self.bag, self.mean = train.index.bag, FrozenArray(train.index.mean)
        # A fold's own texts must not add terms to the vocabulary, since new texts can't.
        self.is_known = FrozenArray(train.term_frequencies >= train.min_texts)
        self.searches = [retriever.fit(context, train) for retriever in retrievers]

    @cached_property
    def traced(self) -> Generate:
        """The same call as one graph, which validation and the export share."""
        inputs = STRINGS, tf.TensorSpec([None, len(self.mean)])
        return tf.function(self.__call__, autograph=False).get_concrete_function(*inputs)

    def strong_features(self) -> list[int]:
        found = self.traced(tf.constant([""]), tf.zeros([1, len(self.mean)]))
        return found.strong_features.numpy().tolist()

    def __call__(self, texts: tf.Tensor, vectors: tf.Tensor) -> Candidates:
        """`vectors` [B, D] are the encoder's."""
        words = Words(texts)
        query = Query(words, self._terms(words), centre_and_normalise(vectors, self.mean.all))
        outputs = [output for search in self.searches for output in search(query)]
        listed, fused_scores = self._best_tags([output.proposals for output in outputs])

        tags = tf.ensure_shape(tf.maximum(listed, 0), [None, self.width])
        candidates = CandidateTags(tags, self.counts[tags], fused_scores)
        features = [
            scaled_log(fused_scores, 0.01),
            scaled_log(candidates.counts, self.count_unit),
            self.zero_shot[tags],
        ]
        strong: list[int] = []
        for output in outputs:
            strong += range(len(features), len(features) + output.strong)
            features += output.features(candidates)
        stacked = tf.stack([tf.broadcast_to(part, tf.shape(tags)) for part in features], axis=2)
        stacked = tf.where(listed[:, :, None] >= 0, stacked, 0.0)
        stacked = tf.ensure_shape(stacked, [None, self.width, len(features)])
        priors = tf.math.log(fused_scores + 1e-6) - 1
        return Candidates(listed, priors, stacked, self.bag.known_share(words), tf.constant(strong))

    def _terms(self, words: Words) -> CooBatch:
        terms = CooBatch.of(self.bag(words))
        terms = terms.where(self.is_known[terms.columns] > 0)
        lengths = tf.sqrt(terms.valued(terms.values**2).row_sums())
        return terms.valued(terms.values / tf.gather(lengths, terms.rows))

    def _best_tags(self, proposals: list[Proposals]) -> tuple[tf.Tensor, tf.Tensor]:
        """The most frequent tags fill what room the retrievers leave."""
        lists = [
            RankedList(tags, soft_ranks(scores), weight, depth=PROPOSALS)
            for tags, scores, weight in proposals
        ]
        fillers = tf.broadcast_to(self.frequent.all, [tf.shape(lists[0].ids)[0], self.width])
        lists.append(RankedList(fillers, tf.range(self.width, dtype=tf.float32), weight=0.01))
        fused = fuse(lists)
        is_possible = self.counts[fused.columns] + self.zero_shot[fused.columns] > 0
        return fused.where(is_possible).best(self.width)
