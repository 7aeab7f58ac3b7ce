"""Which impressions are learned from, and which are scored."""

import math

import numpy as np
import pandas as pd

from rec_tag.contracts import Split
from rec_tag.data.clicks import negatives
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.errors import DataError
from rec_tag.progress import logger

MAX_VALIDATION = 20_000


def with_negatives(clicks: ClickLog) -> ClickLog:
    if clicks.sampled_negatives or not negatives.holds_only_clicks(clicks):
        return clicks
    logger.info(
        f"{clicks.source} holds only clicks, so each is ranked against a sample of "
        f"{negatives.SAMPLED_NEGATIVES} items that were live then. Such metrics can't be "
        "compared with those of real impressions."
    )
    return negatives.with_sampled_negatives(clicks)


def cut_latest(clicks: ClickLog, share: float) -> Split[ClickLog]:
    """Impressions of one moment stay together if they can."""
    require_rankable(clicks, 2, "Training")
    order = np.argsort(clicks.times, kind="stable")
    rankable = order[clicks.rankable()[order]]
    first = rankable[-min(math.ceil(share * len(rankable)), MAX_VALIDATION)]
    by_time = clicks.times[first] > clicks.times[rankable[0]]
    place = clicks.times if by_time else np.argsort(order)
    late = place >= place[first]
    logger.info(f"Set the latest {late[rankable].sum():,} of {len(rankable):,} impressions aside.")
    return Split(clicks.take(np.flatnonzero(~late)), clicks.take(np.flatnonzero(late)))


def scored_part(clicks: ClickLog) -> ClickLog:
    later, labelled = clicks.times > clicks.scored_after, clicks.labelled()
    if not later.all():
        moment = pd.Timestamp(clicks.scored_after, unit="s").round("s")
        if not later.any():
            raise DataError(
                f"{clicks.source} has no events after {moment} UTC, and the earlier ones are only "
                "history. Give a longer log, or set that time with --since."
            )
        logger.info(f"Scoring what happened after {moment} UTC; earlier events are the history.")
    if not labelled.all() and labelled.any():
        logger.info(f"{np.sum(~labelled):,} impressions with no labels are left out.")
    scored = clicks.take(np.flatnonzero(later & labelled))
    require_rankable(scored, 1, "Evaluation")
    return scored


def require_rankable(clicks: ClickLog, least: int, purpose: str) -> None:
    if (count := int(clicks.rankable().sum())) < least:
        raise DataError(
            f"{purpose} needs at least {least} labelled impression{'s' * (least > 1)} with both a "
            f"click and a non-click, and {clicks.source} has {count}. "
            "Impressions without labels can only be given to predict."
        )


def stamps(clicks: ClickLog) -> np.ndarray:
    table = pd.DataFrame({"id": clicks.ids, "time": clicks.times})
    return pd.util.hash_pandas_object(table, index=False).to_numpy()
