"""Which impressions are learned from, and which are scored."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from rec_tag.contracts import Split
from rec_tag.data.clicks import negatives
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.durations import format_time
from rec_tag.errors import DataError
from rec_tag.progress import logger

MAX_VALIDATION = 20_000
# Among many users, one fills at most this share of the validation data, or this many impressions.
MAX_USER_SHARE, MIN_USER_LIMIT, MANY_USERS = 0.1, 20, 20


def with_negatives(clicks: ClickLog) -> ClickLog:
    if clicks.sampled_negatives or not negatives.holds_only_clicks(clicks):
        return clicks
    logger.info(
        f"{clicks.source} holds only clicks, so each is ranked against a sample of "
        f"{negatives.SAMPLED_NEGATIVES} items that were available then. Such metrics can't be "
        "compared with those of real impressions."
    )
    return negatives.with_sampled_negatives(clicks)


def split_latest(clicks: ClickLog, share: float) -> Split[ClickLog]:
    """Impressions of one moment stay together if they can."""
    require_rankable(clicks, 2, "Training")
    order = np.argsort(clicks.times, kind="stable")
    rankable = order[clicks.rankable()[order]]
    size = min(math.ceil(share * len(rankable)), MAX_VALIDATION)
    excess = _excess_of_busy_users(clicks, rankable, size)
    counted = rankable[~excess[rankable]]
    first = counted[-min(size, len(counted) - 1)]
    by_time = clicks.times[first] > clicks.times[rankable[0]]
    place = clicks.times if by_time else np.argsort(order)
    late = place >= place[first]
    logger.info(f"Set the latest {late[counted].sum():,} of {len(rankable):,} impressions aside.")
    train, valid = clicks.cut(late, clicks.times[first])
    valid = _without_users(valid, excess[late])
    return Split(train, replace(valid, earlier=train, whole=clicks if excess.any() else None))


def _without_users(clicks: ClickLog, chosen: np.ndarray) -> ClickLog:
    """With no user, the `chosen` impressions still count towards popularity, and aren't scored."""
    done = clicks.interactions
    last = pd.Series(clicks.times[chosen]).groupby(clicks.users[chosen]).max()
    users = np.where(done.times <= last.reindex(done.users).to_numpy(), "", done.users)
    return replace(
        clicks, users=np.where(chosen, "", clicks.users), interactions=replace(done, users=users)
    )


def hold_out(clicks: ClickLog, share: float) -> Split[ClickLog]:
    """A model of the earlier part must not take the later rows for ones that it has counted."""
    split = split_latest(clicks, share)
    logged = clicks.logged.take(clicks.logged.times < split.valid.times.min())
    train = replace(split.train, logged=logged)
    return Split(train, replace(split.valid, earlier=train, logged=logged))


def join(split: Split[ClickLog]) -> ClickLog:
    return split.valid.whole or split.train.concat(split.valid)


def _excess_of_busy_users(clicks: ClickLog, rankable: np.ndarray, size: int) -> np.ndarray:
    """[N] mask of the impressions that are followed by too many of the same user."""
    users, excess = pd.Series(clicks.users[rankable]), np.zeros(len(clicks), bool)
    if users.nunique() >= MANY_USERS:
        later = users.groupby(users, sort=False).cumcount(ascending=False)
        excess[rankable] = later >= max(MAX_USER_SHARE * size, MIN_USER_LIMIT)
    return excess


def split_with(train: ClickLog, valid: ClickLog) -> Split[ClickLog]:
    """With a user's own validation log, which may repeat the training log as its history."""
    if valid.continuous and valid.times.max() > train.end:
        valid = valid.around(train.end)[1]
    elif repeated := int(np.isin(_stamps(valid), _stamps(train)).sum()):
        logger.warning(f"{repeated:,} impressions of {valid.source} are in the training data too.")
    require_rankable(train, 1, "Training")
    require_rankable(valid, 1, "Validation")
    both, rows = train.concat(valid), np.arange(len(train) + len(valid))
    in_both = pd.Index(both.items["item"]).get_indexer(valid.items["item"]).astype(np.int32)
    later = replace(both.take(rows[len(train) :]), interactions=valid.interactions.mapped(in_both))
    train = replace(both.take(rows[: len(train)]), interactions=train.interactions)
    return Split(train, replace(later, sampled_negatives=valid.sampled_negatives, earlier=train))


def scored_part(clicks: ClickLog) -> ClickLog:
    later, labelled = clicks.times > clicks.scored_after, clicks.labelled()
    if not later.all():
        moment = format_time(clicks.scored_after)
        if not later.any():
            raise DataError(
                f"{clicks.source} has no events after {moment}, and the earlier ones are only "
                "history. Give a longer log, or set that time with --since."
            )
        logger.info(f"Scoring what happened after {moment}; earlier events are the history.")
    if not labelled.all() and labelled.any():
        logger.info(f"{np.sum(~labelled):,} impressions with no labels are left out.")
    earlier, scored = clicks.around(clicks.scored_after)
    scored = scored.take(np.flatnonzero(labelled[later]))
    require_rankable(scored, 1, "Evaluation")
    return scored if later.all() else replace(scored, earlier=earlier)


def require_rankable(clicks: ClickLog, least: int, purpose: str) -> None:
    if (count := int(clicks.rankable().sum())) < least:
        raise DataError(
            f"{purpose} needs at least {least} labelled impression{'s' * (least > 1)} with both a "
            f"click and a non-click, and {clicks.source} has {count}. "
            "Impressions without labels can only be given to predict."
        )


def _stamps(clicks: ClickLog) -> np.ndarray:
    table = pd.DataFrame({"id": clicks.ids, "time": clicks.times})
    return pd.util.hash_pandas_object(table, index=False).to_numpy()
