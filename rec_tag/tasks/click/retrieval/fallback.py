"""Newest first, for when the counts are old and a ranker has nothing better to offer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rec_tag.lazy import tf
from rec_tag.progress import logger
from rec_tag.tasks.click.retrieval.dataset import RankingSet
from rec_tag.tasks.click.retrieval.features import FEATURES

# Ages of the counts, oldest first, and the gain over newest first, in standard errors, that a
# ranker needs to keep its place beyond each. Counts that are days old say little, so it needs more.
STALE_HOURS = {48: 2.0, 12: 0.0, 4: 0.0}
MIN_REQUESTS = 100  # Fewer say too little to overrule the ranker.
DOMINANCE = 50.0  # In deviations of the ranker's scores, which then only break ties.
_NEWER, _STALENESS = FEATURES.index("newer items"), FEATURES.index("staleness")

Ranker = Callable[["tf.Tensor"], "tf.Tensor"]  # Features [B, C, F] to scores [B, C].


@dataclass(frozen=True)
class WithFallback:
    ranker: Ranker
    hours: float  # Older counts are stale.
    weight: float  # Of recency when they are; 0 leaves the ranker alone.

    def __call__(self, features: tf.Tensor) -> tf.Tensor:
        stale = tf.cast(features[..., _STALENESS] > np.log1p(self.hours), tf.float32)
        return self.ranker(features) - self.weight * stale * features[..., _NEWER]


def choose_fallback(
    valid: RankingSet, scores: np.ndarray, margin: float = 0.0
) -> tuple[float, float]:
    """`hours` and `weight`: from what age of the counts the `scores` don't beat newest first.

    They must also beat it by `margin`, as a share of its nDCG.
    """
    gains = valid.ndcg(scores) - (1 + margin) * valid.ndcg(-valid.features[..., _NEWER])
    ages, chosen = np.expm1(valid.features[:, 0, _STALENESS].astype(float)), np.inf
    for hours, errors in STALE_HOURS.items():
        found = gains[(hours < ages) & (ages <= chosen)]
        if len(found) < MIN_REQUESTS:
            continue
        if found.mean() > errors * found.std() / np.sqrt(len(found)):
            break
        chosen = hours
    if chosen == np.inf:
        return 0.0, 0.0
    logger.info(
        f"With counts older than {chosen} hours, the ranker is no better than newest first on "
        "validation data. The model will list the newest items until its events are refreshed."
    )
    return chosen, DOMINANCE * float(scores[valid.present].std())
