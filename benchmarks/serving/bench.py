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
        if not folder.exists():
            self._train_ours(train, folder, *arguments)
        return self._module("latency", folder, test)

    def steps(self, train: Path, test: Path, folder: Path, *models: str) -> Result:
        """The time of a training step, and the input pipeline's share of it."""
        return self._module("input_share", train, *models)
