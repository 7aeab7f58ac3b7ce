"""AUC after each epoch."""

from collections.abc import Callable

import numpy as np

from rec_tag.contracts import Split
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.tasks.click.scoring import Score, outcome, score_log

MONITORED_IMPRESSIONS = 500


def auc_on_both(
    split: Split[ClickLog], history: int
) -> Callable[[np.ndarray, Score], tuple[float, float]]:
    """Measures on an even sample of the training impressions, and on the validation ones."""
    rankable = np.flatnonzero(split.train.rankable())
    train = split.train.take(rankable[:: len(rankable) // MONITORED_IMPRESSIONS + 1])
    valid = split.valid.take(np.flatnonzero(split.valid.rankable()))

    def auc(log: ClickLog, table: np.ndarray, score: Score) -> float:
        return outcome(log, score_log(log, table, history, score)).metrics()["auc"]

    return lambda table, score: (auc(train, table, score), auc(valid, table, score))
