"""The kinds of run for serving and the training loop, beside those in `benchmarks/bench.py`."""

from pathlib import Path
from types import MappingProxyType

import pandas as pd

from benchmarks.bench import Bench
from benchmarks.clicks import sets as click_sets
from benchmarks.results import Result
from benchmarks.tagging import sets as tagging_sets


def small(train: Path, test: Path, folder: Path) -> tuple[Path, Path]:
    """2,500 random training rows of a set of texts, and 500 test rows."""
    paths = folder / "train.csv", folder / "test.csv"
    for source, rows, path in zip((train, test), (2500, 500), paths, strict=True):
        pd.read_csv(source).sample(rows, random_state=0).to_csv(path, index=False)
    return paths


class TaskBench(Bench):
    package = __package__
    generators = click_sets.GENERATORS | tagging_sets.GENERATORS
    variants = MappingProxyType({"small": small})

    def latency(self, train: Path, test: Path, folder: Path, *arguments: str) -> Result:
        """Of the model that the `train` row with the same arguments saved, or else of a new one."""
        return self._module("latency", self._saved(train, folder, *arguments), test)

    def clients(self, train: Path, test: Path, folder: Path, *arguments: str) -> Result:
        """The requests a second that `rec-tag serve` answers for one client, and for many."""
        return self._module("server_load", "clients", self._saved(train, folder, *arguments), test)

    def refreshes(self, train: Path, test: Path, folder: Path, *arguments: str) -> Result:
        """The errors and memory of `rec-tag serve` under load, while a click model is refreshed."""
        model = self._saved(train, folder, *arguments)
        return self._module("server_load", "refreshes", model, train)

    def site(self, train: Path, test: Path, folder: Path, *arguments: str) -> Result:
        """`rec-tag serve --store`, on SQLite. The arguments are a model and reading flags."""
        model = self._saved(train, folder, *arguments)
        return self._module("live_site", model, train, *arguments[1:])

    def look_ups(self, train: Path, test: Path, folder: Path) -> Result:
        """A history from a million events and from ten million. It uses no set."""
        return self._module("look_ups")

    def python(self, train: Path, test: Path, folder: Path, *specs: str) -> Result:
        """The time of each call in Python and through the server; see `calls.py`."""
        return self._module("calls", "python", train, test, *specs)

    def commands(self, train: Path, test: Path, folder: Path, *specs: str) -> Result:
        """The time of each command."""
        return self._module("calls", "commands", train, test, *specs)

    def workers(self, train: Path, test: Path, folder: Path, spec: str) -> Result:
        """One worker against two, on one core each."""
        return self._module("workers", train, spec)

    def spark(self, train: Path, test: Path, folder: Path, *arguments: str) -> Result:
        """A million texts from Parquet to Parquet, on a local Spark."""
        return self._module("spark", self._saved(train, folder, *arguments), test)

    def steps(self, train: Path, test: Path, folder: Path, *models: str) -> Result:
        """The time of a training step, and the input pipeline's share of it."""
        return self._module("input_share", train, *models)

    def _saved(self, train: Path, folder: Path, *arguments: str) -> Path:
        if not folder.exists():
            self._train_ours(train, folder, *arguments)
        return folder
