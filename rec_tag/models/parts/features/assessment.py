"""Whether the columns help, how much each adds, and whether one gives the label away."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rec_tag.contracts import Arrays
from rec_tag.models.parts.features.regression import Rows, fit_weights
from rec_tag.progress import logger
from rec_tag.tasks.documents.folds import fold_numbers

FOLDS = 4
ENOUGH_ROWS = 2000  # Once so many are tested, no further fold is fitted.
# A column gives the label away if, alone, it makes under this share of the errors of a guess.
GIVEAWAY_ERRORS = 0.1


def cross_validate(
    rows: Rows, groups: np.ndarray, penalties: np.ndarray, rng: np.random.Generator
) -> tuple[bool, list[float]]:
    """Whether the columns gain more than a standard error; and the accuracy or micro-F1.

    That is given with all the columns, with none, and without each.
    """
    fold_of = fold_numbers(groups, np.zeros(len(groups)), FOLDS, rng)
    columns = rows.absent.shape[1]
    choices = [np.ones(columns, bool), np.zeros(columns, bool), *~np.eye(columns, dtype=bool)]
    counts, gains = np.zeros((len(choices), 2)), np.empty(0)
    for number in np.unique(fold_of):
        train, test = rows.take(fold_of != number), rows.take(fold_of == number)
        logits = [
            test.only(kept).logits(fit_weights(train.only(kept), penalties[kept[rows.column_of]]))
            for kept in choices
        ]
        gains = np.append(gains, _losses(test, logits[1]) - _losses(test, logits[0]))
        counts += [_score_parts(test, each) for each in logits]
        if len(gains) >= ENOUGH_ROWS:
            break
    helps = gains.sum() > np.linalg.norm(gains - gains.mean())
    return bool(helps), (counts[:, 0] / np.maximum(counts[:, 1], 1e-9)).tolist()


def assess(
    rows: Rows,
    groups: np.ndarray,
    penalties: np.ndarray,
    used: Sequence[str],
    names: Sequence[str],
    rng: np.random.Generator,
) -> Arrays:
    """`helps`, and the fields of `FeatureFindings`. Of all the `names`, `rows` has those `used`."""
    helps, (both, text, *without) = cross_validate(rows, groups, penalties, rng)
    gains = dict.fromkeys(names, 0.0)
    if helps:
        gains |= {name: both - each for name, each in zip(used, without, strict=True)}
        listed = ", ".join(f"{name} {gain:+.3f}" for name, gain in gains.items())
        logger.info(
            f"Out of fold, --features take {'accuracy' if rows.one_label else 'micro-F1'} from "
            f"{text:.3f} to {both:.3f}. Beside the others, each adds: {listed}."
        )
    else:
        logger.info("The columns of --features add nothing to the text, so they are not used.")
    for number, name in enumerate(used):
        if (share := _alone(rows, number)) is not None:
            logger.warning(
                f"The column {name} nearly gives the label away: alone, it is right for "
                f"{share:.0%} of the rows. If it is filled in only once the label is known, take "
                "it out of --features."
            )
    found = {"helps": helps, "text": text, "both": both if helps else text}
    return {name: np.array(each) for name, each in (found | {"gains": [*gains.values()]}).items()}


def _alone(rows: Rows, column: int) -> float | None:
    """The share of labelled rows that a column gets right by itself, if that is nearly all."""
    rows = rows.take(np.flatnonzero(rows.targets.any(1)))
    rows = replace(rows.only(np.arange(rows.absent.shape[1]) == column), text=0 * rows.text)
    train, test = (rows.take(np.arange(start, len(rows), 2)) for start in (0, 1))
    if not len(test):
        return None
    logits = test.logits(
        fit_weights(train, np.full((len(rows.column_of), rows.text.shape[1]), 0.1))
    )
    guess = np.tile(train.weights @ train.targets, (len(test), 1))
    right, by_guess = (_hits(test, each) / test.weights.sum() for each in (logits, guess))
    return right if 1 - right < GIVEAWAY_ERRORS * (1 - by_guess) - 1e-6 else None


def _score_parts(rows: Rows, logits: np.ndarray) -> tuple[float, float]:
    """The numerator and denominator of accuracy or, for tags, of micro-F1."""
    if rows.one_label:
        return _hits(rows, logits), rows.weights.sum()
    kept = logits > 0
    return 2 * np.sum(kept & rows.targets), kept.sum() + rows.targets.sum()


def _hits(rows: Rows, logits: np.ndarray) -> float:
    return float(rows.weights @ rows.targets[np.arange(len(rows)), logits.argmax(1)])


def _losses(rows: Rows, logits: np.ndarray) -> np.ndarray:
    return rows.weights * np.sum((rows.probabilities(logits) - rows.targets) ** 2, axis=1)
