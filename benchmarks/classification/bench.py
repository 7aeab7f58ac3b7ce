"""The kinds of run for classifiers, beside those in `benchmarks/bench.py`."""

import json
import subprocess
from pathlib import Path

from benchmarks.bench import PYTHON, Bench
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

    def quality(self, train: Path, test: Path, folder: Path, spec: str) -> Result:
        """Test and validation metrics of a model such as `svm:cost=2`, without times."""
        return self._cached("quality", train, test, spec)

    def out_of_scope(self, train: Path, test: Path, folder: Path, spec: str) -> Result:
        """In-scope accuracy and out-of-scope recall, for a set that has a validation file."""
        return self._cached("out_of_scope", train, test, spec)

    def prefix(self, train: Path, test: Path, folder: Path) -> Result:
        """See `prefix.py`."""
        return self._module("prefix", train)

    def _cached(self, *arguments: str | Path) -> Result:
        return json.loads(subprocess.check_output([*PYTHON, f"{self.package}.quality", *arguments]))
