"""The kinds of run for classifiers, beside those in `benchmarks/bench.py`."""

from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.classification import sets
from benchmarks.results import Result


class TaskBench(Bench):
    package = __package__
    variants, generators = sets.VARIANTS, sets.GENERATORS

    def compare(self, train: Path, test: Path, folder: Path, *arguments: str) -> Result:
        """`rec-tag compare`. Random splits are of the training and test rows together."""
        if "--splits" in arguments:
            return self._compare(*arguments, "--data", sets.concatenated(train, test, folder))
        return super().compare(train, test, folder, *arguments)
