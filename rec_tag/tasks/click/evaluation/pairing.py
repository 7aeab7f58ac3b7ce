"""Scoring several click models on the same impressions and requests, for a paired test."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd

from rec_tag.contracts import Outcome
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.tasks.click.evaluation.assessment import assess
from rec_tag.tasks.click.evaluation.replay import Replay
from rec_tag.tasks.click.recipe import ClickService


def later_than(valid: ClickLog, time: float) -> ClickLog | None:
    """The impressions after `time`, with the others as their past. None if none can be ranked."""
    is_later = valid.times > time
    if not (is_later & valid.rankable()).any():
        return None
    past = valid.take(np.flatnonzero(~is_later))
    earlier = past if valid.earlier is None else valid.earlier.concat(past)
    return replace(valid.take(np.flatnonzero(is_later)), earlier=earlier)


def assess_together(
    services: Sequence[ClickService], logs: Sequence[ClickLog]
) -> list[tuple[Outcome, dict[str, Outcome]]]:
    """Each model's outcome and baselines, from the time on which is new to them all."""
    start = max(log.scored_after for log in logs)
    found = [
        assess(service, replace(log, scored_after=start))
        for service, log in zip(services, logs, strict=True)
    ]
    replays = _on_shared_requests([each.replay for each in found])
    return [
        replace(each, replay=replay).outcomes() for each, replay in zip(found, replays, strict=True)
    ]


def _on_shared_requests(replays: list[Replay | None]) -> Sequence[Replay | None]:
    """Models may differ on when an item became available, and so on which requests count."""
    made = [replay for replay in replays if replay is not None]
    keys = [pd.MultiIndex.from_arrays([r.requests.times, r.requests.users]) for r in made]
    if len(made) < len(replays) or (shared := reduce(pd.MultiIndex.intersection, keys)).empty:
        return [None] * len(replays)
    return [_take(r, own.get_indexer(shared)) for r, own in zip(made, keys, strict=True)]


def _take(replay: Replay, rows: np.ndarray) -> Replay:
    lists = {name: listed[rows] for name, listed in replay.lists.items()}
    return replace(replay, requests=replay.requests.take(rows), lists=lists)
