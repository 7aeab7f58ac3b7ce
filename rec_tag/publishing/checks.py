"""The reasons for which a new model may not replace the live one. Each is a sentence."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy

from rec_tag import progress
from rec_tag.contracts import Score
from rec_tag.errors import RecTagError
from rec_tag.export.manifest import Manifest
from rec_tag.metrics import intervals
from rec_tag.trained.model import Model

# A nightly job meets these tests 365 times a year, so they are stricter than a comparison's.
LEVEL = 0.01
# A score has collapsed if less than this share of its lead over chance is left. A weaker kind of
# model, or data that got harder, may well cost half.
COLLAPSED_LEAD = 0.25
# On enough rows, the difference between two seeds is significant too. So a model may lose this
# share of its score or of its lead over chance, whichever is less.
TOLERATED_LOSS, TOLERATED_LEAD = 0.05, 0.2


def is_successor(new: Model, live: Model) -> bool:
    """Whether the two do the same job, so that one can be judged by the other."""
    known, known_before = (model.task.contents(model.service).known for model in (new, live))
    return 2 * len(known & known_before) > len(known)


def missing_data(new: Model, live: Model) -> Iterator[str]:
    """Most of the rows, or of the labels or available items, are gone."""
    now, before = (model.task.contents(model.service) for model in (new, live))
    rows, rows_before = new.manifest.rows, live.manifest.rows
    if rows is None or rows_before is None:
        rows, rows_before = now.examples, before.examples
    if 2 * rows < rows_before:
        yield f"It learned from {rows:,} rows, and the live model from {rows_before:,}."
    if 2 * len(gone := before.available - now.available) > len(before.available):
        yield (
            f"It lacks {len(gone):,} of the live model's {len(before.available):,} {now.noun}, "
            f"such as {min(gone)[:60]!r}."
        )


def collapsed_score(new: Model, live: Model) -> Iterator[str]:
    """By each model's own validation. The live one may have learned from the new one's rows."""
    for now, before in _scores(new, live):
        lead, lead_before = now.value - now.chance, before.value - before.chance
        if lead < COLLAPSED_LEAD * lead_before and lead_before > 0 and _fell(now, before):
            yield (
                f"Its validation {now.metric} is {now.value:.3f}, where guessing would get "
                f"{now.chance:.3f} and the live model had {before.value:.3f}."
            )
            return


def lost_paired_test(new: Model, live: Model, valid: Any) -> Iterator[str]:
    """The same model did better before, on rows that neither has learned from.

    Args:
        new: The new model as it was validated, before any refit.
        live: The model that it would replace.
        valid: The rows that `new` was validated on.
    """
    if not _same_recipe(new, live) or not (scores := _scores(new, live)):
        return
    task, (now, before) = new.task, scores[0]
    rows, which = task.later(live.service, valid), "events after the live model's data"
    if rows is None and _valid_can_decide(new.manifest, live.manifest, now, before):
        rows, which = valid, "--valid"
    if rows is None:
        return
    try:
        with progress.hidden():
            (ours, _), (theirs, _) = task.assess_together([new.service, live.service], [rows] * 2)
    except RecTagError as error:  # An older format may be unable to replay these rows.
        progress.logger.info(f"There is no paired test against {live.path}: {error}")
        return
    score, score_before = (outcome.metrics().get(now.metric, 0) for outcome in (ours, theirs))
    if not _is_lower(score, score_before, now.chance):
        return
    outcomes = {"new": [ours], "live": [theirs]}
    table = intervals.by_bootstrap(outcomes, now.metric, np.random.default_rng(0))
    if table.at["new", "p_value"] < LEVEL:
        yield (
            f"On {which}, its {now.metric} is {score:.3f} and the live model's is "
            f"{score_before:.3f}, a difference beyond noise in a paired test of {len(ours):,} rows."
        )


def _valid_can_decide(new: Manifest, live: Manifest, now: Score, before: Score) -> bool:
    """Whether the user's own validation rows are a fair test of the two.

    They are if the live model was validated on them too, and not refitted. Otherwise it may have
    learned from them, so the new one must also be below what the live one scored on unseen rows.
    """
    if new.valid_overlap is None or (live.valid_overlap or 0) > new.valid_overlap + TOLERATED_LOSS:
        return False  # There are none, or the live model's score owes much to a leak.
    if new.valid_fingerprint == live.valid_fingerprint and not live.options["refit"]:
        return True
    return _is_lower(now.value, before.value, now.chance) and _fell(now, before)


def _same_recipe(new: Model, live: Model) -> bool:
    """An option that only one release has is no difference."""
    ours, theirs = json.loads(json.dumps(new.manifest.options)), live.manifest.options
    same_options = all(ours[name] == theirs[name] for name in ours.keys() & theirs.keys())
    return new.manifest.model == live.manifest.model and same_options


def _scores(new: Model, live: Model) -> list[tuple[Score, Score]]:
    """The validation scores that both have. An older format doesn't say on how many rows."""

    def of(manifest: Manifest) -> dict[str, Score]:
        if not manifest.metrics:
            return {}
        rows = manifest.validation_rows or new.manifest.validation_rows or 0
        chance = defaultdict(float, next(iter(manifest.baselines.values()), {}))
        return new.task.scores(manifest.metrics, chance, manifest.options, rows)

    now, before = of(new.manifest), of(live.manifest)
    return [(score, before[key]) for key, score in now.items() if key in before]


def _is_lower(score: float, before: float, chance: float) -> bool:
    """By more than two seeds may differ."""
    return before - score > min(TOLERATED_LOSS * before, TOLERATED_LEAD * max(before - chance, 0))


def _fell(now: Score, before: Score) -> bool:
    """Agresti and Caffo's test of two shares. A mean of values from 0 to 1 varies no more."""
    leads, variance = [], 0.0
    for _, value, chance, rows in (now, before):
        share = (value * rows + 1) / (rows + 2)
        leads.append(share - chance)
        variance += share * (1 - share) / (rows + 2)
    return leads[1] - leads[0] > scipy.stats.norm.isf(LEVEL) * math.sqrt(variance)
