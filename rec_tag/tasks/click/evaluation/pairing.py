"""Scoring several click models on the same impressions and requests, for a paired test."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import pandas as pd

from rec_tag.contracts import Outcome
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.tasks.click.evaluation.assessment import assess
from rec_tag.tasks.click.evaluation.replay import Answers, Replay
from rec_tag.tasks.click.recipe import ClickService


def later_than(valid: ClickLog, time: float) -> ClickLog | None:
    """The impressions after `time`, with the others as their past. None if none can be ranked."""
    past, later = valid.around(time)
    if not later.rankable().any():
        return None
    return replace(later, earlier=past if valid.earlier is None else valid.earlier.concat(past))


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
    if len(made) < len(replays):
        return [None] * len(replays)
    hourly = _shared([replay.hourly for replay in made])
    others = _shared([replay.before_events for replay in made])
    return [
        replace(replay, hourly=first, before_events=second)
        for replay, first, second in zip(made, hourly, others, strict=True)
    ]


def _shared(answers: list[Answers]) -> list[Answers]:
    keys = [pd.MultiIndex.from_arrays([a.requests.times, a.requests.users]) for a in answers]
    shared = reduce(pd.MultiIndex.intersection, keys)
    return [each.take(own.get_indexer(shared)) for each, own in zip(answers, keys, strict=True)]
