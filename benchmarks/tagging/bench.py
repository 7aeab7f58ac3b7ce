"""The kinds of run for taggers, beside those in `benchmarks/bench.py`."""

from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.tagging import sets


class TaskBench(Bench):
    package = __package__
    variants, generators = sets.VARIANTS, sets.GENERATORS

    def _peer_inputs(self, train: Path, test: Path, folder: Path) -> list[Path]:
        """The peers get their text already stripped of HTML."""
        return sets.for_peers(train, test, folder)
