"""All the scorers together: from texts to candidate tags and their features."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from rec_tag.contracts import Context
from rec_tag.encoders.encoder import Encoder
from rec_tag.models.tagging.tagger.retrievers import kernel_ridge
from rec_tag.models.tagging.tagger.retrievers.base import (
    Candidates,
    Memory,
    Query,
    RetrieverOutput,
    log,
)
from rec_tag.models.tagging.tagger.retrievers.dense import DenseRetriever
from rec_tag.models.tagging.tagger.retrievers.label_match import LabelNameMatcher
from rec_tag.models.tagging.tagger.retrievers.lexical import LexicalRetriever
from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.sparse import CooBatch, CsrMatrix
from rec_tag.text.batches import STRINGS
from rec_tag.text.words import Words


class Shortlist(NamedTuple):
    tags: tf.Tensor  # [B, C] int32; -1 pads.
    support: tf.Tensor  # [B, C]: the scorers' fused ranks. Above 0, except at padding.
    features: tf.Tensor  # [B, C, F]


class Setup(NamedTuple):
    """What a reranker has come to expect of its panel, and a refit has to keep."""

    encoder: Encoder | None
    width: int
    with_ridge: bool
    texts: int  # A tag's count is given as if the Memory had so many.


class CandidateGenerator:
    """Training and serving call the same graph. It differs only in `own`; see Query.

    A panel that will only be asked about new texts can do without `leave_one_out`.
    """

    def __init__(
        self,
        context: Context,
        memory: Memory,
        names: Sequence[str],
        setup: Setup,
        leave_one_out: bool,
    ) -> None:
        self.setup, self.encoder = setup, setup.encoder
        self.width = min(setup.width, len(names))
        self.count_unit = len(memory) / setup.texts
        self.labels = CsrMatrix(memory.labels)
        self.counts = FrozenArray(memory.counts)
        self.frequent = FrozenArray(
            np.argsort(-memory.counts, kind="stable")[: self.width], np.int32
        )
        self.scorers: list[Callable[[Query], list[RetrieverOutput]]] = [
            LexicalRetriever(memory, self.labels),
            LabelNameMatcher(memory, names),
        ]
        vectors = self.vectors(context, memory.texts)
        self.centre = FrozenArray(vectors.mean(0))
        vectors = _directions(vectors)
        if self.encoder is not None:
            spoken = [re.sub("[-_]", " ", name) for name in names]
            name_vectors = _directions(self.vectors(context, spoken))
            self.scorers.append(DenseRetriever(memory, self.labels, vectors, name_vectors))
        if setup.with_ridge:
            self.scorers.append(
                kernel_ridge.Ridge(memory, vectors, leave_one_out, context.checkpointed)
            )
        inputs = STRINGS, tf.TensorSpec([None, vectors.shape[1]]), tf.TensorSpec([None], tf.int32)
        self.shortlist = tf.function(self._shortlist, input_signature=inputs, autograph=False)

    def vectors(self, context: Context, texts: Sequence[str] | np.ndarray) -> np.ndarray:
        """What `shortlist` needs of the encoder, through the cache."""
        if self.encoder is None:
            return np.zeros((len(texts), 0), np.float32)
        return context.vectors(self.encoder, list(texts))

    def __call__(self, texts: tf.Tensor) -> Shortlist:
        """For new texts."""
        size = tf.size(texts)
        vectors = tf.zeros([size, 0]) if self.encoder is None else self.encoder(texts)
        return self.shortlist(texts, vectors, tf.fill([size], -1))

    def _shortlist(self, texts: tf.Tensor, vectors: tf.Tensor, own: tf.Tensor) -> Shortlist:
        vectors = tf.math.l2_normalize(vectors - self.centre.all, 1)
        query = Query(Words(texts), vectors, own, self.labels[own])
        opinions = [opinion for scorer in self.scorers for opinion in scorer(query)]
        listed, support = self._fuse(query, [p for opinion in opinions for p in opinion.proposals])

        tags = tf.ensure_shape(tf.maximum(listed, 0), [None, self.width])
        own_tags = query.own_tags.per_row(tags)
        candidates = Candidates(tags, own_tags, tf.nn.relu(self.counts[tags] - own_tags))
        features = [log(support, 0.01), log(candidates.counts, self.count_unit)]
        features += [feature for opinion in opinions for feature in opinion.describe(candidates)]
        stacked = tf.stack([tf.broadcast_to(part, tf.shape(tags)) for part in features], axis=2)
        stacked = tf.where(listed[:, :, None] >= 0, stacked, 0.0)
        return Shortlist(
            listed, support, tf.ensure_shape(stacked, [None, self.width, len(features)])
        )

    def _fuse(self, query: Query, proposals: list[tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
        """Reciprocal rank fusion. The most frequent tags fill what room is left."""
        frequent = tf.tile(self.frequent.all[None], [tf.size(query.own), 1])
        points = [1 / (5 + np.arange(tags.shape[1])) for tags in proposals]
        points.append(0.01 / (5 + np.arange(self.width)))
        tags = tf.concat([*proposals, frequent], 1)
        fused, _ = CooBatch.listed(tags, np.concatenate(points, dtype=np.float32)).merged()
        # A tag that no other text has is known only because this text has it: that would leak.
        others = self.counts[fused.columns] - query.own_tags.at(fused.rows, fused.columns)
        return fused.where(others > 1e-4).best(self.width)


def _directions(vectors: np.ndarray) -> np.ndarray:
    centred = vectors - vectors.mean(0)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-6)
    return centred
