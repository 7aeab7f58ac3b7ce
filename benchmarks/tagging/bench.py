"""The kinds of run for taggers, beside those in `benchmarks/bench.py`."""

import json
import subprocess
from pathlib import Path

from benchmarks.bench import PYTHON, Bench
from benchmarks.results import Result
from benchmarks.tagging import sets


class TaskBench(Bench):
    package = __package__
    variants, generators = sets.VARIANTS, sets.GENERATORS

    def quality(self, train: Path, test: Path, folder: Path, spec: str) -> Result:
        """Test metrics of a model such as `tagger:preset=best`, without times."""
        command = [*PYTHON, f"{self.package}.scoring", "quality", train, test, spec]
        return json.loads(subprocess.check_output(command))

    def off_topic(self, train: Path, test: Path, folder: Path, *arguments: str) -> Result:
        """The share of sst2's test sentences that the model of the `train` row leaves untagged."""
        _, sentences = self.files("classification/sst2")
        return self._module("scoring", "untagged", self._model(train, folder, arguments), sentences)

    def unseen_tags(self, train: Path, test: Path, folder: Path, *arguments: str) -> Result:
        """See `unseen_tags.py`. Nothing is timed, so it may use the vector cache."""
        model = self._model(train, folder, arguments)
        command = [*PYTHON, f"{self.package}.unseen_tags", model, train, test]
        return json.loads(subprocess.check_output(command).splitlines()[-1])

    def _model(self, train: Path, folder: Path, arguments: tuple[str, ...]) -> Path:
        if not folder.exists():
            self._train_ours(train, folder, *arguments)
        return folder

    def _peer_inputs(self, train: Path, test: Path, folder: Path) -> list[Path]:
        """The peers get their text already stripped of HTML."""
        return sets.for_peers(train, test, folder)
