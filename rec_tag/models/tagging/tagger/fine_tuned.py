"""How a fine-tuned net's logits are mixed into those of `tagger`'s reranker."""

from dataclasses import dataclass, replace

import numpy as np
import tensorflow as tf

from rec_tag.contracts import Context, Split
from rec_tag.metrics.tagging import find_hits
from rec_tag.models.parts.fine_tuned_mix import FineTunedMix
from rec_tag.models.tagging.tagger.scorer import RerankingScorer
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.tagging.recipe import Ranking, TagScorer

MIN_EXAMPLES = 5  # The net has no say on a rarer tag.
MAX_RISE = 3.0  # Of a logit: only the reranker knows when a text is off topic.
_JUDGED_TAGS, _MARGIN = 20, 1e-6


@dataclass
class MixedScorer(FineTunedMix[RerankingScorer], TagScorer):
    """The net rescores the tags that the reranker lists."""

    def __post_init__(self) -> None:
        self.net = self.base.net

    def is_calibrated(self) -> bool:
        return self.base.is_calibrated()

    def rank(self, texts: tf.Tensor, k: int) -> Ranking:
        return self.mixed(self.base.rank(texts, k), self.tuned.logits(texts))

    def rank_all(self, context: Context, texts: np.ndarray, k: int) -> Ranking:
        found = self.mixed(self.base.rank_all(context, texts, k), self.tuned.all_logits(texts))
        return Ranking(found.tags.numpy(), found.scores.numpy())

    def mixed(self, ranking: Ranking, logits: tf.Tensor) -> Ranking:
        tags, scores = tf.maximum(ranking.tags, 0), ranking.scores
        own = tf.math.log(scores + _MARGIN) - tf.math.log(1 + _MARGIN - scores)
        change = tf.minimum(tf.gather(logits, tags, batch_dims=1) - own, MAX_RISE)
        own += tf.gather(np.float32(self.share * (self.counts >= MIN_EXAMPLES)), tags) * change
        best, places = tf.math.top_k(tf.where(ranking.tags >= 0, own, -np.inf), tf.shape(tags)[1])
        return Ranking(tf.gather(ranking.tags, places, batch_dims=1), tf.sigmoid(best))

    def losses(self, context: Context, split: Split[Corpus], shares: list[float]) -> np.ndarray:
        valid = split.valid
        ranking = self.base.rank_all(context, valid.texts, min(_JUDGED_TAGS, len(valid.names)))
        logits = self.tuned.all_logits(valid.texts)

        def of_share(share: float) -> np.ndarray:
            tags, scores, _ = replace(self, share=share).mixed(ranking, logits)
            return ((scores.numpy() - find_hits(tags.numpy(), valid.labels)) ** 2).sum(1)

        return np.stack([*map(of_share, shares)])
