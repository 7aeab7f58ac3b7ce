"""The kinds of run for serving and the training loop, beside those in `benchmarks/bench.py`."""

from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.clicks import sets as click_sets
from benchmarks.results import Result
from benchmarks.tagging import sets as tagging_sets


class TaskBench(Bench):
    package = __package__
    generators = click_sets.GENERATORS | tagging_sets.GENERATORS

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
