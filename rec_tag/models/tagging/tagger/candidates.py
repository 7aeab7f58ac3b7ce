"""The candidate generator: from texts to candidate tags and their features."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from rec_tag.models.tagging.tagger.fusion import fuse
from rec_tag.models.tagging.tagger.index import TagNames, TrainingIndex
from rec_tag.models.tagging.tagger.retrievers.base import (
    CandidateTags,
    Query,
    RetrieverOutput,
    scaled_log,
)
from rec_tag.models.tagging.tagger.retrievers.dense import DenseRetriever
from rec_tag.models.tagging.tagger.retrievers.kernel_ridge import Checkpointed, KernelRidge
from rec_tag.models.tagging.tagger.retrievers.label_match import LabelNameMatcher
from rec_tag.models.tagging.tagger.retrievers.lexical import LexicalRetriever
from rec_tag.ops.frozen import FrozenArray, round_to_half
from rec_tag.ops.sparse import CsrMatrix
from rec_tag.ops.vectors import centre_and_normalise
from rec_tag.text.batches import STRINGS
from rec_tag.text.words import Words

KNOWN_SHARE = 0  # The place of `LexicalRetriever.known_share` among the features.


class Candidates(NamedTuple):
    tags: tf.Tensor  # [B, C] int32; -1 pads.
    fused_scores: tf.Tensor  # [B, C]: above 0, except at padding.
    features: tf.Tensor  # [B, C, F]


class GeneratorConfig(NamedTuple):
    """What the reranker's features depend on, so a refit has to keep it."""

    width: int  # How many candidates a text gets.
    with_ridge: bool
    texts: int  # A tag's count is given as if the index had so many.
    keep_single_terms: bool


class CandidateGenerator:
    """Training and serving call the same graph, `generate`; see `Query` for its inputs.

    A tag needs an example in the index to be a candidate, unless the mask `zero_shot` has it. A
    generator that will only be asked about new texts can do without `leave_one_out`.
    """

    def __init__(
        self,
        index: TrainingIndex,
        tags: TagNames,
        config: GeneratorConfig,
        *,
        zero_shot: np.ndarray,
        leave_one_out: bool,
        checkpointed: Checkpointed,
    ) -> None:
        self.config = config
        self.width = min(config.width, len(tags.names))
        self.count_unit = len(index) / config.texts
        self.labels, self.counts = CsrMatrix(index.labels), FrozenArray(index.counts)
        self.zero_shot = FrozenArray(zero_shot)
        by_frequency = np.argsort(-index.counts, kind="stable")
        self.frequent = FrozenArray(by_frequency[: self.width], np.int32)

        self.lexical = LexicalRetriever(index, self.labels, config.keep_single_terms)
        self.retrievers: list[Callable[[Query], list[RetrieverOutput]]] = [
            self.lexical,
            LabelNameMatcher(index, tags),
        ]
        self.mean = FrozenArray(index.vectors.mean(0))
        vectors = round_to_half(centre_and_normalise(index.vectors, self.mean.all).numpy())
        if vectors.shape[1]:
            name_vectors = centre_and_normalise(tags.vectors, tags.vectors.mean(0)).numpy()
            self.retrievers.append(DenseRetriever(index, self.labels, vectors, name_vectors))
        if config.with_ridge:
            self.retrievers.append(
                KernelRidge(index, vectors, config.keep_single_terms, leave_one_out, checkpointed)
            )
        self.strong_features: list[int] = []  # Their places, which tracing finds.
        inputs = STRINGS, tf.TensorSpec([None, vectors.shape[1]]), tf.TensorSpec([None], tf.int32)
        self.generate = tf.function(self._generate, autograph=False).get_concrete_function(*inputs)

    def _generate(
        self, texts: tf.Tensor, vectors: tf.Tensor, left_out_rows: tf.Tensor
    ) -> Candidates:
        vectors = centre_and_normalise(vectors, self.mean.all)
        query = Query(Words(texts), vectors, left_out_rows, self.labels[left_out_rows])
        outputs = [output for retriever in self.retrievers for output in retriever(query)]
        listed, fused_scores = self._best_tags(query, outputs)

        tags = tf.ensure_shape(tf.maximum(listed, 0), [None, self.width])
        left_out = query.left_out_tags.per_row(tags)
        counts = tf.nn.relu(self.counts[tags] - left_out)
        candidates = CandidateTags(tags, left_out, counts, fused_scores)
        features = [
            self.lexical.known_share(query)[:, None],
            scaled_log(fused_scores, 0.01),
            scaled_log(counts, self.count_unit),
            self.zero_shot[tags],
        ]
        for output in outputs:
            self.strong_features += range(len(features), len(features) + output.strong)
            features += output.features(candidates)
        stacked = tf.stack([tf.broadcast_to(part, tf.shape(tags)) for part in features], axis=2)
        stacked = tf.where(listed[:, :, None] >= 0, stacked, 0.0)
        return Candidates(
            listed, fused_scores, tf.ensure_shape(stacked, [None, self.width, len(features)])
        )

    def _best_tags(
        self, query: Query, outputs: list[RetrieverOutput]
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The most frequent tags fill what room the retrievers leave."""
        fused = fuse([output.proposals for output in outputs], self.frequent.all)
        # A tag that no other text has is known only because this text has it: that would leak.
        others = self.counts[fused.columns] - query.left_out_tags.at(fused.rows, fused.columns)
        return fused.where(others + self.zero_shot[fused.columns] > 1e-4).best(self.width)
