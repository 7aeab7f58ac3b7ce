"""The candidate generator: from texts to candidate tags and their features."""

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
    CandidateTags,
    Query,
    RetrieverOutput,
    TrainingIndex,
    scaled_log,
)
from rec_tag.models.tagging.tagger.retrievers.dense import DenseRetriever
from rec_tag.models.tagging.tagger.retrievers.label_match import LabelNameMatcher
from rec_tag.models.tagging.tagger.retrievers.lexical import LexicalRetriever
from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.sparse import CooBatch, CsrMatrix
from rec_tag.ops.vectors import centre_and_normalise
from rec_tag.text.batches import STRINGS
from rec_tag.text.words import Words


class Candidates(NamedTuple):
    tags: tf.Tensor  # [B, C] int32; -1 pads.
    fused_scores: tf.Tensor  # [B, C]: the retrievers' fused ranks. Above 0, except at padding.
    features: tf.Tensor  # [B, C, F]


class GeneratorConfig(NamedTuple):
    """What the reranker's features depend on, so a refit has to keep it."""

    encoder: Encoder | None
    width: int
    with_ridge: bool
    texts: int  # A tag's count is given as if the TrainingIndex had so many.


class CandidateGenerator:
    """Training and serving call the same graph. It differs only in `left_out_rows`; see Query.

    A generator that will only be asked about new texts can do without `leave_one_out`.
    """

    def __init__(
        self,
        context: Context,
        index: TrainingIndex,
        names: Sequence[str],
        config: GeneratorConfig,
        leave_one_out: bool,
    ) -> None:
        self.config, self.encoder = config, config.encoder
        self.width = min(config.width, len(names))
        self.count_unit = len(index) / config.texts
        self.labels = CsrMatrix(index.labels)
        self.counts = FrozenArray(index.counts)
        self.frequent = FrozenArray(
            np.argsort(-index.counts, kind="stable")[: self.width], np.int32
        )
        self.retrievers: list[Callable[[Query], list[RetrieverOutput]]] = [
            LexicalRetriever(index, self.labels),
            LabelNameMatcher(index, names),
        ]
        vectors = self.vectors(context, index.texts)
        self.mean = FrozenArray(vectors.mean(0))
        vectors = _centred(vectors)
        if self.encoder is not None:
            readable = [re.sub("[-_]", " ", name) for name in names]
            name_vectors = _centred(self.vectors(context, readable))
            self.retrievers.append(DenseRetriever(index, self.labels, vectors, name_vectors))
        if config.with_ridge:
            self.retrievers.append(
                kernel_ridge.KernelRidge(index, vectors, leave_one_out, context.checkpointed)
            )
        inputs = STRINGS, tf.TensorSpec([None, vectors.shape[1]]), tf.TensorSpec([None], tf.int32)
        self.generate = tf.function(self._generate, input_signature=inputs, autograph=False)

    def vectors(self, context: Context, texts: Sequence[str] | np.ndarray) -> np.ndarray:
        """What `generate` needs of the encoder, through the cache."""
        if self.encoder is None:
            return np.zeros((len(texts), 0), np.float32)
        return context.vectors(self.encoder, list(texts))

    def __call__(self, texts: tf.Tensor) -> Candidates:
        """For new texts."""
        size = tf.size(texts)
        vectors = tf.zeros([size, 0]) if self.encoder is None else self.encoder(texts)
        return self.generate(texts, vectors, tf.fill([size], -1))

    def _generate(
        self, texts: tf.Tensor, vectors: tf.Tensor, left_out_rows: tf.Tensor
    ) -> Candidates:
        vectors = centre_and_normalise(vectors, self.mean.all)
        query = Query(Words(texts), vectors, left_out_rows, self.labels[left_out_rows])
        outputs = [output for retriever in self.retrievers for output in retriever(query)]
        listed, fused_scores = self._fuse(
            query, [p for output in outputs for p in output.proposals]
        )

        tags = tf.ensure_shape(tf.maximum(listed, 0), [None, self.width])
        left_out = query.left_out_tags.per_row(tags)
        candidates = CandidateTags(tags, left_out, tf.nn.relu(self.counts[tags] - left_out))
        features = [scaled_log(fused_scores, 0.01), scaled_log(candidates.counts, self.count_unit)]
        features += [feature for output in outputs for feature in output.features(candidates)]
        stacked = tf.stack([tf.broadcast_to(part, tf.shape(tags)) for part in features], axis=2)
        stacked = tf.where(listed[:, :, None] >= 0, stacked, 0.0)
        return Candidates(
            listed, fused_scores, tf.ensure_shape(stacked, [None, self.width, len(features)])
        )

    def _fuse(self, query: Query, proposals: list[tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
        """Reciprocal rank fusion. The most frequent tags fill what room is left."""
        frequent = tf.tile(self.frequent.all[None], [tf.size(query.left_out_rows), 1])
        points = [1 / (5 + np.arange(tags.shape[1])) for tags in proposals]
        points.append(0.01 / (5 + np.arange(self.width)))
        tags = tf.concat([*proposals, frequent], 1)
        fused, _ = CooBatch.listed(tags, np.concatenate(points, dtype=np.float32)).merged()
        # A tag that no other text has is known only because this text has it: that would leak.
        others = self.counts[fused.columns] - query.left_out_tags.at(fused.rows, fused.columns)
        return fused.where(others > 1e-4).best(self.width)


def _centred(vectors: np.ndarray) -> np.ndarray:
    centred = vectors - vectors.mean(0)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-6)
    return centred
