"""Newest first, for when the counts are days old and a ranker has nothing better to offer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rec_tag.lazy import tf
from rec_tag.progress import logger
from rec_tag.tasks.click.retrieval.dataset import RankingSet
from rec_tag.tasks.click.retrieval.features import FEATURES

STALE_HOURS = 48
MIN_REQUESTS = 100  # Fewer say too little to overrule the ranker.
DOMINANCE = 50.0  # In deviations of the ranker's scores, which then only break ties.
_NEWER, _STALENESS = FEATURES.index("newer items"), FEATURES.index("staleness")

Ranker = Callable[["tf.Tensor"], "tf.Tensor"]  # Features [B, C, F] to scores [B, C].


@dataclass(frozen=True)
class WithFallback:
    ranker: Ranker
    weight: float  # Of recency when the counts are stale; 0 leaves the ranker alone.

    def __call__(self, features: tf.Tensor) -> tf.Tensor:
        stale = tf.cast(features[..., _STALENESS] > np.log1p(STALE_HOURS), tf.float32)
        return self.ranker(features) - self.weight * stale * features[..., _NEWER]


def fallback_weight(valid: RankingSet, scores: np.ndarray) -> float:
    """0 if, with stale counts, the `scores` beat newest first by more than two standard errors."""
    stale = valid.features[:, 0, _STALENESS] > np.log1p(STALE_HOURS)
    gains = (valid.ndcg(scores) - valid.ndcg(-valid.features[..., _NEWER]))[stale]
    if len(gains) < MIN_REQUESTS or gains.mean() > 2 * gains.std() / np.sqrt(len(gains)):
        return 0.0
    logger.info(
        f"With counts older than {STALE_HOURS} hours, the ranker is no better than newest first on "
        "validation data. The model will list the newest items until its events are refreshed."
    )
    return DOMINANCE * float(scores[valid.present].std())
