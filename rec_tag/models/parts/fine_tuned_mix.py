"""Mixing a fine-tuned encoder into a best default, if validation shows a gain."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rec_tag import progress
from rec_tag.contracts import Arrays, Context, Scorer, Split
from rec_tag.encoders.encoder import Encoder
from rec_tag.encoders.windows import WindowedEncoder
from rec_tag.models.documents.fine_tuning import FineTunedNet, FineTunedScorer
from rec_tag.models.documents.presets import EncoderOptions
from rec_tag.progress import logger
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.cross_validation import MAX_FOLDS, is_small

BEST_TUNED_LAYERS = 4
SHARES = (0.0, 0.25, 0.5)  # Of the fine-tuned net's logits.
MAX_LABELS = 5000  # With more, the net's output layer would cost more than the encoder's layers.
MIN_EPOCHS, MAX_EPOCHS = 2, 8
WANTED_ROWS = 10_000  # Over all the epochs, where three would give fewer.
# The operations that fine-tuning may take for each 10,000 texts: about eight minutes on two cores.
# A budget in seconds would make the result depend on the machine.
TUNING_BUDGET = 5e13
TRIAL_ROWS = 2000  # From three times as many, the preset first tries fine-tuning on a sample.


@dataclass
class FineTunedMix[Base: Scorer](Scorer, ABC):
    """A Scorer beside a fine-tuned net. Each task's subclass says how their scores are mixed."""

    base: Base
    recipe: FineTunedNet
    tuned: FineTunedScorer
    counts: np.ndarray  # [labels]: the rows that the net learned from.
    share: float = 0.0

    @abstractmethod
    def losses(self, context: Context, split: Split[Corpus], shares: list[float]) -> np.ndarray:
        """[shares, rows]: the Brier score of the validation rows, if the net had each share."""


def with_fine_tuning[Base: Scorer](
    options: EncoderOptions,
    context: Context,
    split: Split[Corpus],
    encoders: list[WindowedEncoder],
    *,
    fit_base: Callable[[Context, Split[Corpus]], Base],
    net: Callable[..., FineTunedNet],
    mix: type[FineTunedMix[Base]],
) -> Any:
    """The base Scorer, or its mix with a net if the options ask for one and that validates.

    Args:
        options: The best default's.
        context: Trains the net.
        split: The data.
        encoders: From `windowed_encoders`.
        fit_base: Trains the model without a net. It may first be called on a sample.
        net: The task's recipe for the net.
        mix: The task's subclass of `FineTunedMix`.
    """
    extras_first = [windowed.encoder for windowed in encoders[1:] + encoders[:1]]
    if not (settings := tuning_settings(options, extras_first, split)):
        return fit_base(context, split)
    recipe = net(**settings, patience=0)

    def fit_mix(context: Context, split: Split[Corpus]) -> FineTunedMix[Base]:
        base = fit_base(context, split)
        return mix(base, recipe, context.fit("tuned", recipe, split), split.train.counts)

    is_asked = options.tune_layers is not None
    if not (is_asked or len(split.train) < 3 * TRIAL_ROWS or _gains(context, split, fit_mix)):
        return fit_base(context, split)
    logger.info(f"The top {recipe.tune_layers} layers of {recipe.encoder} will be fine-tuned.")
    mixed = fit_mix(context, split)
    share = context.checkpointed("fine-tuned share", partial(_best_share, mixed, context, split))
    return replace(mixed, share=float(share["share"])) if share["share"] else mixed.base


def refit_mix[Base: Scorer](
    context: Context, split: Split[Corpus], first: Any, refit_base: Callable[[Base], Base]
) -> Any:
    """The refit of what `with_fine_tuning` gave. `refit_base` is given the first base Scorer.

    Unless the data is small or has new labels, the validation rows aren't worth tuning again.
    """
    if not isinstance(first, FineTunedMix):
        return refit_base(first)
    base, counts = refit_base(first.base), split.train.counts
    if is_small(split.train) or not np.array_equal(first.counts > 0, counts > 0):
        first = replace(first, tuned=context.fit("tuned", first.recipe, split), counts=counts)
    return replace(first, base=base)


def tuning_settings(
    options: EncoderOptions, candidates: list[Encoder], split: Split[Corpus]
) -> dict[str, Any] | None:
    """For a `FineTunedNet`, on the first of `candidates` that the budget allows, if any.

    With --tune-layers, the budget only sets the epochs.
    """
    if not (options.tune_layers or (options.tune_layers is None and options.preset == "best")):
        return None
    if not candidates or split.valid is split.train:
        lacking = "no validation rows" if candidates else "no encoder"
        logger.info(f"Nothing is fine-tuned, because the model has {lacking}.")
        return None
    if len(split.train.names) > MAX_LABELS:
        logger.info(f"With more than {MAX_LABELS:,} labels, nothing is fine-tuned.")
        return None
    for encoder in candidates:
        layers = min(options.tune_layers or BEST_TUNED_LAYERS, len(encoder.transformer.blocks))
        epochs = _affordable_epochs(encoder, layers, split.train)
        if epochs >= MIN_EPOCHS or options.tune_layers:
            chosen = {"encoder": encoder.name, "max_tokens": encoder.max_tokens}
            return chosen | {"tune_layers": layers, "epochs": max(epochs, MIN_EPOCHS)}
    logger.info("Fine-tuning would take too long on these texts. --tune-layers 4 forces it.")
    return None


def _affordable_epochs(encoder: Encoder, layers: int, train: Corpus) -> int:
    rows, fits = len(train), MAX_FOLDS + 1 if is_small(train) else 1
    # A layer has 12 D² weights, and training takes 6 operations for each of them and each token.
    cost = 72 * encoder.transformer.width**2 * layers * encoder.mean_tokens(train.texts) * rows
    wanted = int(np.clip(WANTED_ROWS // rows, MIN_EPOCHS + 1, MAX_EPOCHS))
    return min(int(TUNING_BUDGET * max(1, rows / 10_000) / fits / cost), wanted)


def _gains(
    context: Context,
    split: Split[Corpus],
    fit_mix: Callable[[Context, Split[Corpus]], FineTunedMix],
) -> bool:
    """Whether, when both learn from a sample, the net helps by more than a standard error."""
    logger.info(f"Trying fine-tuning on {TRIAL_ROWS:,} of the texts.")
    trial, rng = context.within("trial"), context.rng("trial rows")
    sample = Split(split.train.sample(TRIAL_ROWS, rng), split.valid.sample(TRIAL_ROWS, rng))
    with progress.hidden():
        mixed = fit_mix(trial, sample)

    def measure() -> Arrays:
        losses = mixed.losses(trial, sample, [0.0, *SHARES[1:]])
        gains = losses[0] - losses[losses.sum(1).argmin()]
        return {"gains": np.array(gains.sum() > np.linalg.norm(gains - gains.mean()))}

    if not (gains := bool(trial.checkpointed("gain", measure)["gains"])):
        logger.info("It gains nothing there, so it is left out. --tune-layers 4 forces it.")
    return gains


def _best_share(mixed: FineTunedMix, context: Context, split: Split[Corpus]) -> Arrays:
    share = SHARES[mixed.losses(context, split, list(SHARES)).sum(1).argmin()]
    outcome = f"gets {share:.0%} of the say" if share else "gains nothing, so it is left out"
    logger.info(f"On validation data, the fine-tuned encoder {outcome}.")
    return {"share": np.array(share)}
