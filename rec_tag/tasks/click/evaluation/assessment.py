"""All that is measured of a click model on a log, beside the baselines."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rec_tag.contracts import Metrics, Outcome
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.metrics.replay import NDCG, JointOutcome
from rec_tag.progress import logger
from rec_tag.tasks.click import recommending, splitting
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.evaluation.replay import MODEL, Replay, replay
from rec_tag.tasks.click.impression_scoring import (
    BASELINE_HISTORY,
    cosine,
    outcome,
    score_impressions,
)
from rec_tag.tasks.click.predicting import ImpressionScorer
from rec_tag.tasks.click.queries import read_rules
from rec_tag.tasks.click.recipe import ClickService

REFRESH_EVERY = "refresh_every_seconds"


@dataclass(frozen=True)
class Assessment:
    impressions: ClickLog  # Those that count in the metrics.
    scores: np.ndarray  # Of their candidates, end to end.
    cosines: np.ndarray
    cosine_name: str | None  # None if the items have no titles.
    replay: Replay | None  # None if there was no request, or the model is of format 1.

    def outcomes(self) -> tuple[Outcome, dict[str, Outcome]]:
        """The model's, and the baselines' by name."""
        clicks = self.impressions
        parts: dict[str, list[Outcome]] = {MODEL: [outcome(clicks, self.scores)]}
        if self.cosine_name:
            parts[self.cosine_name] = [outcome(clicks, self.cosines)]
        size = len(parts[MODEL][0])
        if (replay := self.replay) is not None:
            for name in replay.hourly.lists:
                parts[name] = parts.get(name, []) + replay.outcomes(name)
            size = (clicks.sampled_negatives and len(replay.hourly.requests)) or size
        settings = {REFRESH_EVERY: round(clicks.refresh_every)} if clicks.refresh_every else {}
        model = JointOutcome(parts.pop(MODEL), size, settings)
        return model, {name: JointOutcome(each, size, {}) for name, each in parts.items()}


def assess(service: ClickService, data: ClickLog) -> Assessment:
    if data.refresh_every:
        recommending.require_counts(service, "--refresh-every")
    read_rules(service, seen=data.seen)
    scored = splitting.scored_part(splitting.with_negatives(data))
    scorer = ImpressionScorer(service, scored.items, listed=bool(scored.refresh_every))
    scores, replayed = scorer.text_scores(scored), None
    if state.has_counts(service.state):
        replayed = replay(service, scored, scorer)
        scores += replayed.count_scores
        if not len(replayed.hourly.requests):
            logger.info("No whole hour of the log has a click on an available item to replay.")
        if not (requests := len(replayed.hourly.requests) + len(replayed.before_events.requests)):
            replayed = None
    else:
        logger.info("This model was saved in format 1. Retrain it to measure `recommend` too.")

    titles = scorer.vectors[:, : service.metadata["title_dimensions"]]
    cosines = score_impressions(scored, titles, BASELINE_HISTORY, cosine)
    if left_out := int(np.sum(~scored.rankable() & (scored.users != ""))):
        logger.info(f"{left_out:,} impressions with no click, or only clicks, are left out of AUC.")
    if replayed is not None:
        logger.info(f"Replayed {requests:,} requests. {_refreshing(scored.refresh_every)}")
    kind = "fine-tuned" if service.metadata.get("fine_tuned") else "untrained"
    name = f"{kind} cosine ({service.metadata['encoder']})"
    return Assessment(scored, scores, cosines, name if titles.size else None, replayed)


def describe_method(metrics: Metrics) -> list[str]:
    notes = [_refreshing(metrics.get(REFRESH_EVERY))] if NDCG in metrics else []
    if "sampled_negatives" in metrics:
        notes.append("The log holds only clicks, so AUC ranks each against sampled items.")
    return notes


def _refreshing(seconds: float | None) -> str:
    if seconds:
        return f"The counts were refreshed every {seconds / 3600:g} h, with the earlier events."
    return "No scored event was counted; --refresh-every 1h measures hourly refreshes."
