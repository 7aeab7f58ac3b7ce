"""Tune and score a peer on the replay: `tune|score|time_fit TRAIN LOG NAME=VALUE...`.

For `tune`, a value is a list with commas, and every combination is replayed over the last part of
TRAIN, whose length is the setting `validation`. The settings that `Schedule` and `Ranking` do not
name are passed to the peer's model.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import product
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.clicks import replay
from benchmarks.clicks.replay import Hour, Log

Settings = dict[str, Any]
BATCH = 2000
TUNED_METRIC = f"catalogue_ndcg@{replay.TOP}"


class Model(Protocol):
    """A peer's model, made from a table of events and its settings."""

    items: pd.Index  # Those that it can score.

    def train(self, epochs: int) -> None:
        """Go on to this many epochs in all. Only a peer with the setting `epochs` needs it."""

    def score(self, histories: list[np.ndarray]) -> np.ndarray:
        """[histories, items]. A history has one or more positions in `items`, oldest first."""


@dataclass(frozen=True)
class Schedule:
    """When the model is fitted, and on what. Durations are written as `1h` or `7d`."""

    refit: str | None = None  # By default it is fitted once, on the training data.
    window: str | None = None  # It learns only from events that are at most this old.


@dataclass(frozen=True)
class Ranking:
    """The settings that can be changed without starting a new fit."""

    epochs: int | None = None
    last: int | None = None  # The model reads only this many of a user's latest clicks.
    max_age: str | None = None  # Older items are left to the fallback.
    # The order of the items that the model does not score: `popular` at the time of the last fit,
    # `newest`, or trending, which is written as its half-life and is counted every hour.
    fallback: str = "popular"


class Replayer:
    """Replays a log from `first` on, for one peer with one schedule and one model's settings."""

    def __init__(self, peer: Callable[..., Model] | None, log: Log, first: int, settings: Settings):
        self.peer, self.log, self.first = peer, log, first
        schedule, self.settings = _split(settings, Schedule)
        self.schedule = Schedule(**schedule)
        self.models: dict[int, Model] = {}
        self.fallbacks: dict[tuple[str, int], pd.Index] = {}
        self.fit_seconds = 0.0

    def lists(self, hours: Sequence[Hour], ranking: Ranking) -> Iterator[list[str]]:
        """The recommended items of each request."""
        for hour in hours:
            step = _seconds(self.schedule.refit) if self.schedule.refit else self.log.end
            fitted = hour.start - (hour.start - self.first) % step
            items = self._fallback(hour, fitted, ranking.fallback)
            model = self.fit(fitted, ranking.epochs) if self.peer else None
            for row in range(0, len(hour.histories), BATCH):
                histories = hour.histories[row : row + BATCH]
                scores = _scores(model, items, histories, ranking.last)
                if ranking.max_age:
                    ages = hour.start - self.log.published[items].to_numpy()
                    scores[:, ages > _seconds(ranking.max_age)] = np.nan
                yield from replay.top_items(scores, items, histories)

    def fit(self, until: int, epochs: int | None) -> Model:
        """The model that has learned from the events before this time."""
        started = time.perf_counter()
        if until not in self.models:
            events = self.log.before(until)
            if self.schedule.window:
                events = events[events["time"] >= until - _seconds(self.schedule.window)]
            self.models[until] = self.peer(events, **self.settings)
        if epochs:
            self.models[until].train(epochs)
        self.fit_seconds += time.perf_counter() - started
        return self.models[until]

    def _fallback(self, hour: Hour, fitted: int, name: str) -> pd.Index:
        if (name, hour.start) not in self.fallbacks:
            if name == "newest":
                items = replay.newest(self.log, hour)
            elif name == "popular":
                items = replay.most_clicked(self.log, hour, fitted)
            else:
                items = replay.most_clicked(self.log, hour, hour.start, _seconds(name))
            self.fallbacks[name, hour.start] = items
        return self.fallbacks[name, hour.start]


def tune(peer: Callable[..., Model] | None, train: Log, log: Log, grid: Settings) -> Settings:
    """Each combination's figures on the end of the training data. `log` is not looked at."""
    first = train.end - _seconds(*grid.pop("validation"))
    hours, trials = list(train.hours(first)), []
    rankings, fits = _split(grid, Ranking)
    for settings in _combinations(fits):
        replayer = Replayer(peer, train, first, settings)
        for ranking in _combinations(rankings):
            found = replay.metrics(hours, list(replayer.lists(hours, Ranking(**ranking))))
            trials.append(settings | ranking | {TUNED_METRIC: found[TUNED_METRIC]})
            print(json.dumps(trials[-1]), file=sys.stderr, flush=True)
    return {"best": max(trials, key=lambda trial: trial[TUNED_METRIC]), "trials": len(trials)}


def score(peer: Callable[..., Model] | None, train: Log, log: Log, grid: Settings) -> Settings:
    """The figures on the hours of `log` that follow the training data."""
    [settings] = _combinations(grid)
    ranking, settings = _split(settings, Ranking)
    replayer, hours = Replayer(peer, log, train.end, settings), list(log.hours(train.end))
    started = time.perf_counter()
    lists = list(replayer.lists(hours, Ranking(**ranking)))
    speed = len(lists) / (time.perf_counter() - started - replayer.fit_seconds)
    cost = {"fits": len(replayer.models), "seconds": replayer.fit_seconds, "throughput": speed}
    return {"metrics": replay.metrics(hours, lists), "requests": len(lists), **cost}


def time_fit(peer: Callable[..., Model], train: Log, log: Log, grid: Settings) -> Settings:
    """The time of one fit on the training data."""
    [settings] = _combinations(grid)
    ranking, settings = _split(settings, Ranking)
    replayer = Replayer(peer, train, train.end, settings)
    replayer.fit(train.end, ranking.get("epochs"))
    return {"seconds": replayer.fit_seconds}


def indicator(histories: Sequence[np.ndarray], items: int) -> sparse.csr_matrix:
    """[histories, items], with a one for each click."""
    starts, columns = np.cumsum([0, *map(len, histories)]), np.concatenate(histories)
    ones = np.ones(len(columns), np.float32)
    return sparse.csr_matrix((ones, columns, starts), (len(histories), items))


def main(peer: Callable[..., Model] | None, **about: str) -> None:
    """Run the step that the command line names, and print its result and `about` as JSON."""
    step, train, log, *options = sys.argv[1:]
    pairs = (option.split("=") for option in options)
    grid = {name: [_value(text) for text in values.split(",")] for name, values in pairs}
    run = {"tune": tune, "score": score, "time_fit": time_fit}[step]
    print("\n" + json.dumps(run(peer, Log.read(Path(train)), Log.read(Path(log)), grid) | about))


def _scores(
    model: Model | None, items: pd.Index, histories: list[list[str]], last: int | None
) -> np.ndarray:
    """[histories, items]. NaN where the model knows neither the item nor any of the history."""
    scores = np.full((len(histories), len(items)), np.nan, np.float32)
    if model is None:
        return scores
    position = {item: number for number, item in enumerate(model.items.tolist())}
    known = [[position[item] for item in history if item in position] for history in histories]
    if rows := [row for row, history in enumerate(known) if history]:
        columns = model.items.get_indexer(items)
        found = model.score([np.array(known[row][-last:] if last else known[row]) for row in rows])
        scores[rows] = found.take(columns, axis=1)
        scores[:, columns < 0] = np.nan
    return scores


def _split(settings: Settings, kind: type) -> tuple[Settings, Settings]:
    """The settings that are fields of this dataclass, and the others."""
    names = {field.name for field in fields(kind)}
    own = {name: value for name, value in settings.items() if name in names}
    return own, {name: value for name, value in settings.items() if name not in names}


def _combinations(grid: Settings) -> list[Settings]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _value(text: str) -> Any:
    """A number, None for `all`, or else the text."""
    try:
        return json.loads(text)
    except ValueError:
        return None if text == "all" else text


def _seconds(duration: str) -> int:
    return int(duration[:-1]) * {"h": replay.HOUR, "d": 24 * replay.HOUR}[duration[-1]]


if __name__ == "__main__":
    main(None)  # The fallback alone, which is a baseline.
