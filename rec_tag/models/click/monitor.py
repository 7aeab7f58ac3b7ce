"""AUC after each epoch."""

from collections.abc import Callable

import numpy as np

from rec_tag.contracts import Split
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.tasks.click.impression_scoring import Score, outcome, score_impressions

TRAINING_ROWS, VALIDATION_ROWS = 500, 3000


def auc_monitor(
    split: Split[ClickLog], history: int
) -> Callable[[Callable[[np.ndarray], np.ndarray], Score], tuple[float, float]]:
    """Measures on even samples of the training and of the validation impressions.

    Its first argument maps rows of the table of items to their vectors.
    """
    train = even_sample(split.train, TRAINING_ROWS).compact()
    valid = even_sample(split.valid, VALIDATION_ROWS).compact()

    def auc(impressions: ClickLog, table: np.ndarray, score: Score) -> float:
        scores = score_impressions(impressions, table, history, score)
        return outcome(impressions, scores).metrics()["auc"]

    return lambda vectors, score: (
        auc(train[0], vectors(train[1]), score),
        auc(valid[0], vectors(valid[1]), score),
    )


def even_sample(impressions: ClickLog, most: int) -> ClickLog:
    """At most so many of the impressions that can be ranked."""
    rankable = np.flatnonzero(impressions.rankable())
    return impressions.take(rankable[:: len(rankable) // most + 1])
