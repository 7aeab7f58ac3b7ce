"""The reasons for which a new model may not replace the live one. Each is a sentence."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy

from rec_tag import progress
from rec_tag.metrics import intervals
from rec_tag.trained.model import Model

# A nightly job meets these tests 365 times a year, so they are stricter than a comparison's.
LEVEL = 0.01
# A score has collapsed if less than this share of its lead over chance is left. A weaker kind of
# model, or data that got harder, may well cost half.
COLLAPSED_LEAD = 0.25
# On enough rows, the difference between two seeds is significant too.
TOLERATED_LOSS = 0.05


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
    metric = new.metric
    if metric not in new.metrics or metric not in live.metrics:
        return
    lead, lead_before = (model.metrics[metric] - _chance(model, metric) for model in (new, live))
    if lead_before > 0 and lead < COLLAPSED_LEAD * lead_before and _fell_beyond_noise(new, live):
        yield (
            f"Its validation {metric} is {new.metrics[metric]:.3f}, where guessing would get "
            f"{_chance(new, metric):.3f} and the live model had {live.metrics[metric]:.3f}."
        )


def lost_paired_test(new: Model, live: Model, valid: Any) -> Iterator[str]:
    """The same model did better before, on rows that neither has learned from.

    Args:
        new: The new model as it was validated, before any refit.
        live: The model that it would replace.
        valid: The rows that `new` was validated on.
    """
    task, metric = new.task, new.metric
    if not _same_recipe(new, live) or metric not in live.metrics:
        return
    rows, which = task.later(live.service, valid), "events after the live model's data"
    if rows is None and _valid_can_decide(new, live):
        rows, which = valid, "--valid"
    if rows is None:
        return
    with progress.hidden():
        (ours, _), (theirs, _) = task.assess_together([new.service, live.service], [rows, rows])
    score, score_before = (outcome.metrics().get(metric, 0) for outcome in (ours, theirs))
    if score >= (1 - TOLERATED_LOSS) * score_before:
        return
    outcomes = {"new": [ours], "live": [theirs]}
    table = intervals.by_bootstrap(outcomes, metric, np.random.default_rng(0))
    if table.at["new", "p_value"] < LEVEL:
        yield (
            f"On {which}, its {metric} is {score:.3f} and the live model's is {score_before:.3f}, "
            f"a difference beyond noise in a paired test of {len(ours):,} rows."
        )


def _valid_can_decide(new: Model, live: Model) -> bool:
    """Whether the user's own validation rows are a fair test of the two.

    They are if the live model was validated on them too, and not refitted. Otherwise it may have
    learned from them, so the new one must also be below what the live one scored on unseen rows.
    """
    ours, theirs = new.manifest, live.manifest
    if ours.valid_fingerprint is None:
        return False
    if ours.valid_fingerprint == theirs.valid_fingerprint and not theirs.options["refit"]:
        return True
    is_lower = new.metrics[new.metric] < (1 - TOLERATED_LOSS) * live.metrics[new.metric]
    return is_lower and _fell_beyond_noise(new, live)


def _same_recipe(new: Model, live: Model) -> bool:
    """An option that only one release has is no difference."""
    ours, theirs = json.loads(json.dumps(new.manifest.options)), live.manifest.options
    same_options = all(ours[name] == theirs[name] for name in ours.keys() & theirs.keys())
    return new.manifest.model == live.manifest.model and same_options


def _chance(model: Model, metric: str) -> float:
    return model.task.chance(metric, model.metrics, model.manifest.baselines)


def _fell_beyond_noise(new: Model, live: Model) -> bool:
    """Agresti and Caffo's test of two shares. A mean of values from 0 to 1 varies no more."""
    metric, leads, variance = new.metric, [], 0.0
    for model in (new, live):
        rows = model.manifest.validation_rows or new.manifest.validation_rows or 0
        share = (model.metrics[metric] * rows + 1) / (rows + 2)
        leads.append(share - _chance(model, metric))
        variance += share * (1 - share) / (rows + 2)
    return leads[1] - leads[0] > scipy.stats.norm.isf(LEVEL) * math.sqrt(variance)
