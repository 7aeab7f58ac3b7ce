"""Comparing models by training each on the same data."""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rec_tag import api, training
from rec_tag.comparison.metric import shared_metric
from rec_tag.contracts import Outcome, Recipe, Split, Task
from rec_tag.errors import OptionError
from rec_tag.files import cache_folder, replacing
from rec_tag.keywords import source_and_options, split_options
from rec_tag.learning import learn
from rec_tag.metrics import intervals
from rec_tag.progress import logger
from rec_tag.redaction import redacted
from rec_tag.registry import (
    Entry,
    ModelChoice,
    lookup,
    parse_spec,
    resolve,
    spec_of,
    with_member_options,
)
from rec_tag.report.comparison import Comparison
from rec_tag.report.page import Report
from rec_tag.tasks import TASKS


def compare_recipes(
    models: Sequence[ModelChoice],
    data: Any,
    test: Any,
    repeats: int,
    splits: int | None,
    seed: int,
    page: Report,
    options: dict[str, Any],
) -> Comparison:
    """The arguments are those of `compare`."""
    reading_options, shared = split_options(options)
    entrants = _entrants(models, shared, page)
    task = TASKS[entrants[0].entry.task]
    _check_plan(task, test, repeats, splits, seed)
    if splits and reading_options.get("time_column") is not None:
        raise OptionError(
            "--time-column splits the rows one way only. Use --repeats, not --splits."
        )
    source, read_options = source_and_options(task, data, reading_options)

    rows = api.read_training_data(task, source, read_options)
    test = task.resolve_splits(source)[1] if test is None else test
    if splits:
        table = _over_splits(task, entrants, rows, range(seed, seed + splits))
    elif test is None:
        table = _over_seeds(task, entrants, task.hold_out(rows, seed), range(seed, seed + repeats))
    else:
        scored = task.split(rows, task.read_eval_data(rows, test, read_options), seed).valid
        table = _over_seeds(task, entrants, Split(rows, scored), range(seed, seed + repeats))
    comparison = _in_order(table, entrants, task)
    if page:
        which = "held-out rows" if test is None else "the test data"
        page.compared(comparison, f"{which}; the details below are of each model's first run")
        page.write(task, rows)
    return comparison


@dataclass
class _Entrant:
    """One of the models being compared, and how its runs have gone."""

    spec: str
    entry: Entry
    recipe: Recipe
    page: Report
    seconds: list[float]
    error: str | None = None

    def run(self, task: Task, outer: Split, seed: int) -> dict[str, Outcome]:
        """Its outcome and its baselines' by name; nothing if it fails, now or failed before."""
        if self.error:
            return {}
        logger.info(f"\n{self.spec}, seed {seed}")
        split, started = task.split(outer.train, None, seed), time.perf_counter()
        try:
            model = learn(
                self.entry, self.recipe, split, training.run.Run(training.loop.Loop(seed))
            )
            self.seconds.append(time.perf_counter() - started)
            outcome, baselines = task.assess(model.service, outer.valid)
            if self.page and self.spec not in self.page.models:
                self.page.examine(self.spec, task, model.service, outer.valid, model.history)
        except Exception as error:  # Whatever it was, the other models' results must survive.
            self.error = redacted(str(error).strip()) or type(error).__name__
            logger.warning(f"{self.spec} failed: {self.error}")
            return {}
        return {self.spec: outcome, **baselines}


def _entrants(
    models: Sequence[ModelChoice], shared: dict[str, Any], page: Report
) -> list[_Entrant]:
    by_spec, unused = {}, set(shared)
    for model in models:
        if isinstance(model, str):
            name, own = parse_spec(model)
            entry, spec = lookup(name), model
        else:
            entry, own = resolve(model)
            spec = spec_of(entry.name, own)
        has = entry.option_names & set(shared)
        recipe = entry.configure({name: shared[name] for name in has} | own)
        recipe, members_have = with_member_options(recipe, shared)
        unused -= has | members_have
        by_spec[spec] = _Entrant(spec, entry, recipe, page, [])
    entrants = list(by_spec.values())
    if len({entrant.entry.task for entrant in entrants}) != 1:
        tasks = ", ".join(f"{entrant.spec} ({entrant.entry.task})" for entrant in entrants)
        raise OptionError(f"Give one or more models of one task, not: {tasks or 'none'}.")
    if unused:
        raise OptionError(f"None of these models has the option {min(unused)!r}.")
    return entrants


def _in_order(table: pd.DataFrame, entrants: list[_Entrant], task: Task) -> Comparison:
    specs = [entrant.spec for entrant in entrants]
    table = table.reindex([*specs, *table.index.difference(specs, sort=False)])
    measured = table.dropna(how="all")
    metric = _metric(task, entrants, measured.iloc[0].dropna()) if len(measured) else None
    table["seconds"] = pd.Series({e.spec: np.mean(e.seconds) for e in entrants if not e.error})
    table["error"] = pd.Series({e.spec: e.error for e in entrants if e.error}, dtype=object)
    return Comparison.of(table, task, metric)


def _metric(task: Task, entrants: list[_Entrant], metrics: Any) -> str:
    return shared_metric(task, dict(metrics), [asdict(entrant.recipe) for entrant in entrants])


def _check_plan(task: Task, test: Any, repeats: int, splits: int | None, seed: int) -> None:
    for name, value, least in ("repeats", repeats, 1), ("splits", splits, 2), ("seed", seed, 0):
        if value is not None and value < least:
            raise OptionError(f"--{name} can't be {value}. It should be at least {least}.")
    if splits and task.split_by_time:
        raise OptionError("Clicks are split by time, which can be done one way. Use --repeats.")
    if splits and (test is not None or repeats > 1):
        raise OptionError("--splits makes its own test rows and seeds: drop --test and --repeats.")


def _over_seeds(task: Task, entrants: list[_Entrant], outer: Split, seeds: range) -> pd.DataFrame:
    outcomes: dict[str, dict[int, Outcome]] = defaultdict(dict)
    for seed in seeds:
        for entrant in entrants:
            for name, outcome in entrant.run(task, outer, seed).items():
                outcomes[name][seed] = outcome
    failed = {entrant.spec for entrant in entrants if entrant.error}
    runs = {name: [*by_seed.values()] for name, by_seed in outcomes.items() if name not in failed}
    if runs.keys().isdisjoint(entrant.spec for entrant in entrants):
        return pd.DataFrame()
    first = next(runs[entrant.spec][0] for entrant in entrants if entrant.spec in runs)
    return intervals.by_bootstrap(
        runs, _metric(task, entrants, first.metrics()), np.random.default_rng(seeds.start)
    )


def _over_splits(task: Task, entrants: list[_Entrant], data: Any, seeds: range) -> pd.DataFrame:
    """Each finished run leaves its metrics on disk until the whole comparison is done."""
    results: dict[str, dict[int, dict[str, float]]] = defaultdict(dict)
    fingerprint, records = task.fingerprint(data), []
    for seed in seeds:
        outer = task.hold_out(data, seed)
        for entrant in entrants:
            run = fingerprint, entrant.spec, entrant.entry.revision, entrant.recipe, seed
            key = hashlib.sha256(repr(run).encode())
            records.append(cache_folder() / "comparisons" / f"{key.hexdigest()[:32]}.json")
            for name, metrics in _recorded_run(records[-1], task, entrant, outer, seed).items():
                results[name][seed] = metrics
    for record in records:
        record.unlink(missing_ok=True)
    whole = {name: [*runs.values()] for name, runs in results.items() if len(runs) == len(seeds)}
    if not whole:
        return pd.DataFrame()
    metric = _metric(task, entrants, next(iter(whole.values()))[0])
    return intervals.by_splits(whole, metric, len(outer.valid) / len(data))


def _recorded_run(
    record: Path, task: Task, entrant: _Entrant, outer: Split, seed: int
) -> dict[str, dict[str, float]]:
    if record.exists():
        logger.info(f"{entrant.spec}, seed {seed}: finished before the interruption.")
        stored = json.loads(record.read_text("utf-8"))
        entrant.seconds.append(stored["seconds"])
        return stored["metrics"]
    metrics = {name: each.metrics() for name, each in entrant.run(task, outer, seed).items()}
    if metrics:
        with replacing(record) as draft:
            draft.write_text(
                json.dumps({"seconds": entrant.seconds[-1], "metrics": metrics}), "utf-8"
            )
    return metrics
