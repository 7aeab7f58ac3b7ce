"""The kinds of run for click models, beside those in `benchmarks/bench.py`."""

from benchmarks.bench import Bench
from benchmarks.clicks import sets


class TaskBench(Bench):
    package = __package__
    variants, generators = sets.VARIANTS, sets.GENERATORS
