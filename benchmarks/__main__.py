"""Run rows of the benchmark one after the other, and write the benchmark pages.

A row is a data set, a kind of run and its arguments, as in each task's rows.txt. If no row is
given, all of those are run, which takes some hours.
"""

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks import page, results

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("data", type=Path, help="holds clicks/SET, tagging/SET and classification/SET")
parser.add_argument("rows", nargs="*", metavar="row")
parser.add_argument("--task", choices=results.TASKS, help="the task whose rows are run")
parser.add_argument("--mind", type=Path, default="data/mind", help="holds train and dev")
parser.add_argument("--work", type=Path, default="data/benchmarks", help="for models and peers")
output = parser.add_mutually_exclusive_group()
output.add_argument("--no-page", action="store_true", help="only record the results")
output.add_argument("--page-only", action="store_true", help="run nothing")
arguments = parser.parse_intermixed_args()

tasks = [arguments.task] if arguments.task else results.TASKS
listed = {row: task for task in tasks for row in results.rows(task)}
chosen = {row: listed.get(row, arguments.task) for row in arguments.rows or listed}
if unlisted := [row for row, task in chosen.items() if task is None]:
    parser.error(f"no rows.txt lists {unlisted[0]!r}; add it to one, or name its task with --task")

folders = [path.resolve() for path in (arguments.data, arguments.mind, arguments.work)]
for row, task in () if arguments.page_only else chosen.items():
    print(f"== {row}", flush=True)
    bench = import_module(f"benchmarks.{task}.bench").TaskBench(*folders)
    results.record(task, row, bench.run(row))
if not arguments.no_page:
    page.write()
