"""Run rows of the benchmark one after the other, and write docs/benchmarks.md.

A row is a data set, a kind of run and its arguments, as in rows.txt. With no row, all of those run,
which takes some hours.
"""

import argparse
from pathlib import Path

from benchmarks import page, results
from benchmarks.runs import Bench

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("data", type=Path, help="holds tagging/SET and classification/SET")
parser.add_argument("rows", nargs="*", default=results.all_rows(), metavar="row")
parser.add_argument("--mind", type=Path, default="data/mind", help="holds train and dev")
parser.add_argument("--work", type=Path, default="data/benchmarks", help="for models and peers")
parser.add_argument("--page-only", action="store_true", help="run nothing")
arguments = parser.parse_args()

bench = Bench(*(path.resolve() for path in (arguments.data, arguments.mind, arguments.work)))
for row in [] if arguments.page_only else arguments.rows:
    print(f"== {row}", flush=True)
    results.record(row, bench.run(row))
page.write()
