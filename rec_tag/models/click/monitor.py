"""AUC after each epoch."""

from collections.abc import Callable

import numpy as np

from rec_tag.contracts import Split
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.tasks.click.impression_scoring import Score, outcome, score_impressions

TRAINING_ROWS, VALIDATION_ROWS = 500, 3000


def auc_monitor(
    split: Split[ClickLog], history: int
) -> Callable[[np.ndarray, Score], tuple[float, float]]:
    """Measures on even samples of the training and of the validation impressions."""
    train, valid = (
        even_sample(split.train, TRAINING_ROWS),
        even_sample(split.valid, VALIDATION_ROWS),
    )

    def auc(impressions: ClickLog, table: np.ndarray, score: Score) -> float:
        return outcome(
            impressions, score_impressions(impressions, table, history, score)
        ).metrics()["auc"]

    return lambda table, score: (auc(train, table, score), auc(valid, table, score))


def even_sample(impressions: ClickLog, most: int) -> ClickLog:
    """At most so many of the impressions that can be ranked."""
    rankable = np.flatnonzero(impressions.rankable())
    return impressions.take(rankable[:: len(rankable) // most + 1])
