"""The trials of one search, which Optuna proposes and a journal on disk remembers."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from time import monotonic
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState

from rec_tag import progress
from rec_tag.contracts import Split
from rec_tag.errors import DataError, OptionError, TrainingError
from rec_tag.learning import learn
from rec_tag.options import Option, options_of, shown_value
from rec_tag.progress import logger
from rec_tag.registry import Entry
from rec_tag.trained.model import Model
from rec_tag.training.loop import Epoch, EpochCallback, Loop
from rec_tag.training.run import Run

RANDOM_TRIALS = 4  # Before the sampler and the pruner have anything to go by.
FINAL_TRAINING = 2.0  # The time kept for the check and the last fit, in trials of the best kind.
MAX_REPEATS = 30  # In a row. By then a small space has been searched in full.
_EPOCHS_PER_STAGE = 10_000


class Search:
    """Options are settled by `fixed`, or else searched if they declare a range."""

    def __init__(
        self, entry: Entry, fixed: Mapping[str, Any], split: Split, seed: int, folder: Path
    ) -> None:
        self.entry, self.fixed, self.split, self.seed = entry, fixed, split, seed
        searched = [o for o in options_of(entry.recipe) if o.search and o.name not in fixed]
        settled = entry.configure(fixed)
        self.defaults = {option.name: _plain(getattr(settled, option.name)) for option in searched}
        self.space = {o.name: _distribution(o, self.defaults[o.name]) for o in searched}
        self._of_defaults: Model | None = None
        self._best: tuple[dict[str, Any], Model] | None = None

        folder.mkdir(parents=True, exist_ok=True)
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self.study = optuna.create_study(
            study_name=entry.name,
            storage=optuna.storages.JournalStorage(JournalFileBackend(str(folder / "trials.log"))),
            direction="maximize",
            pruner=optuna.pruners.MedianPruner(RANDOM_TRIALS, n_warmup_steps=2),
            load_if_exists=True,
        )
        # With the first seed again, a resumed search would repeat its random trials.
        self.study.sampler = optuna.samplers.TPESampler(
            n_startup_trials=RANDOM_TRIALS, seed=seed + len(self.study.trials)
        )

    def run(self, deadline: float) -> dict[str, Any]:
        """The options in which the best trial differs from the defaults."""
        if not self.space:
            logger.info(f"{self.entry.name} has no option left to search.")
            return {}
        if spent := sum(trial.user_attrs.get("seconds", 0) for trial in self.study.trials):
            logger.info(f"Going on with an interrupted search, which has used {spent:,.0f} s.")
        if not self._finished():
            self.study.enqueue_trial(self.defaults)
            self._try(self.study.ask(self.space), float("inf"))
        repeats = 0
        while repeats < MAX_REPEATS:
            seconds = self.study.best_trial.user_attrs["seconds"]
            if monotonic() >= (stop := deadline - spent - FINAL_TRAINING * seconds):
                break
            trial = self.study.ask(self.space)
            if any(trial.params == earlier.params for earlier in self._finished()):
                self.study.tell(trial, state=TrialState.FAIL)
                repeats += 1
            else:
                self._try(trial, stop)
                repeats = 0
        return self._changes(self.study.best_params)

    def model(self, changes: dict[str, Any]) -> Model:
        """The model of a trial. After an interruption it is trained again."""
        if self._best and self._best[0] == changes:
            return self._best[1]
        return (None if changes else self._of_defaults) or self._train(changes)

    def _try(self, trial: optuna.Trial, stop: float) -> None:
        changes, started, value = self._changes(trial.params), monotonic(), None
        try:
            model = self._train(changes, _pruning(trial, stop))
            if not model.metrics:
                raise DataError("The data is too small to tune on: no row can be validated.")
            value = model.metrics[model.metric]
            result = f"{model.metric} {value:.4f}"
            if not changes:
                self._of_defaults = model
            elif value > self.study.best_value:
                self._best = changes, model
        except optuna.TrialPruned:
            result = "stopped early"
        except (OptionError, TrainingError) as error:
            if not changes:
                raise
            result = f"failed ({error})"
        trial.set_user_attr("seconds", monotonic() - started)
        self.study.tell(trial, value, TrialState.PRUNED if value is None else TrialState.COMPLETE)
        described = ", ".join(f"{name}={each}" for name, each in changes.items()) or "the defaults"
        logger.info(f"Trial {len(self._finished())}: {result}, with {described}.")

    def _train(self, changes: dict[str, Any], *callbacks: EpochCallback) -> Model:
        recipe = self.entry.configure({**self.fixed, **changes, "refit": False})
        with progress.hidden():
            return learn(self.entry, recipe, self.split, Run(Loop(self.seed, callbacks=callbacks)))

    def _changes(self, values: dict[str, Any]) -> dict[str, Any]:
        return {
            name: float(f"{value:.3g}") if isinstance(value, float) else value
            for name, value in values.items()
            if value != self.defaults[name]
        }

    def _finished(self) -> list[optuna.trial.FrozenTrial]:
        return self.study.get_trials(False, (TrialState.COMPLETE, TrialState.PRUNED))


def _pruning(trial: optuna.Trial, stop: float) -> EpochCallback:
    """Ends a trial that is below the median at the same epoch, or that has run out of time."""
    stages: dict[str, int] = {}

    def after_epoch(epoch: Epoch, net: object) -> None:
        if epoch.valid is not None:
            stage = stages.setdefault(epoch.stage, len(stages))
            trial.report(epoch.valid, stage * _EPOCHS_PER_STAGE + epoch.epoch)
        if monotonic() > stop or trial.should_prune():
            raise optuna.TrialPruned

    return after_epoch


def _distribution(option: Option, default: Any) -> BaseDistribution:
    """A range is widened to hold the default, and is on a log scale unless it starts at 0."""
    if isinstance(option.search, list):
        return CategoricalDistribution(list(dict.fromkeys([default, *map(_plain, option.search)])))
    low, high = min(*option.search, default), max(*option.search, default)
    if option.type is int:
        return IntDistribution(int(low), int(high), log=low > 0)
    return FloatDistribution(low, high, log=low > 0)


def _plain(value: Any) -> Any:
    """As the journal can hold it."""
    return shown_value(value) if isinstance(value, tuple) else value
