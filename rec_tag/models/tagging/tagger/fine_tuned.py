"""Mixing a fine-tuned encoder into `tagger`, if validation shows a gain."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import tensorflow as tf

from rec_tag.contracts import Context, Split
from rec_tag.metrics.tagging import find_hits
from rec_tag.models.documents.presets import choose_share, needs_tuning_again
from rec_tag.models.tagging.tagger.options import TaggerOptions
from rec_tag.models.tagging.tagger.scorer import RerankingScorer
from rec_tag.models.tagging.transformer_tagger import TransformerTagger, TransformerTagScorer
from rec_tag.ops.frozen import FrozenArray
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.tagging.recipe import Ranking, TagScorer

MIN_EXAMPLES = 5  # The net has no say on a rarer tag.
MAX_RISE = 3.0  # Of a logit: only the reranker knows when a text is off topic.
_JUDGED_TAGS, _MARGIN = 20, 1e-6


@dataclass
class MixedScorer(TagScorer):
    """The net rescores the tags that the reranker lists."""

    reranking: RerankingScorer
    recipe: TransformerTagger
    tuned: TransformerTagScorer
    has_rows: np.ndarray
    is_frequent: FrozenArray
    share: float = 0.0

    def __post_init__(self) -> None:
        self.net = self.reranking.net

    def is_calibrated(self) -> bool:
        return self.reranking.is_calibrated()

    def rank(self, texts: tf.Tensor, k: int) -> Ranking:
        return self.mixed(self.reranking.rank(texts, k), self.tuned.logits(texts))

    def rank_all(self, context: Context, texts: np.ndarray, k: int) -> Ranking:
        found = self.mixed(self.reranking.rank_all(context, texts, k), self.tuned.all_logits(texts))
        return Ranking(found.tags.numpy(), found.scores.numpy())

    def mixed(self, ranking: Ranking, logits: tf.Tensor) -> Ranking:
        tags, scores = tf.maximum(ranking.tags, 0), ranking.scores
        own = tf.math.log(scores + _MARGIN) - tf.math.log(1 + _MARGIN - scores)
        change = tf.minimum(tf.gather(logits, tags, batch_dims=1) - own, MAX_RISE)
        own += self.share * self.is_frequent[tags] * change
        best, places = tf.math.top_k(tf.where(ranking.tags >= 0, own, -np.inf), tf.shape(tags)[1])
        return Ranking(tf.gather(ranking.tags, places, batch_dims=1), tf.sigmoid(best))


def with_fine_tuning(
    options: TaggerOptions, context: Context, split: Split[Corpus], reranking: RerankingScorer
) -> TagScorer:
    train, valid = split.train, split.valid
    encoders = [pooling.encoder.encoder for pooling in reranking.poolings]
    encoders.sort(key=lambda encoder: -encoder.transformer.width)
    if not (chosen := options.tuning_options(encoders, split)):
        return reranking
    recipe = TransformerTagger(**chosen, patience=0)
    tuned = context.fit("tuned", recipe, split)
    mixed = MixedScorer(reranking, recipe, tuned, train.counts > 0, _frequent(train))

    def brier_score() -> Callable[[float], float]:
        ranking = reranking.rank_all(context, valid.texts, min(_JUDGED_TAGS, len(train.names)))
        logits = tuned.all_logits(valid.texts)

        def of_share(share: float) -> float:
            tags, scores, _ = replace(mixed, share=share).mixed(ranking, logits)
            return float(np.sum((scores.numpy() - find_hits(tags.numpy(), valid.labels)) ** 2))

        return of_share

    share = choose_share(context, brier_score)
    return replace(mixed, share=share) if share else reranking


def refitted(
    first: MixedScorer, context: Context, split: Split[Corpus], reranking: RerankingScorer
) -> MixedScorer:
    if needs_tuning_again(first.has_rows, split.train):
        tuned = context.fit("tuned", first.recipe, split)
        first = replace(first, tuned=tuned, is_frequent=_frequent(split.train))
    return replace(first, reranking=reranking)


def _frequent(train: Corpus) -> FrozenArray:
    return FrozenArray(train.counts >= MIN_EXAMPLES)
