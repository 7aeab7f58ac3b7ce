"""Train several models on the same data, and show them in one table."""

import argparse
from typing import Any

import pandas as pd

from rec_tag.cli.arguments import add_reading_options
from rec_tag.cli.tables import table
from rec_tag.comparison import compare
from rec_tag.errors import TrainingError
from rec_tag.tasks import TASKS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("models", metavar="MODEL", nargs="+", help="a name, or as in rnn:cell=gru,units=64")
    add("--data", metavar="PATH|NAME", help="what to learn from (default: a generated sample)")
    add("--test", metavar="PATH", help="what to score (default: a part of --data)")
    add("--repeats", metavar="N", type=int, help="train each model with N seeds (default: 1)")
    add("--splits", metavar="N", type=int, help="score on N random 70/30 splits of --data")
    add("--seed", metavar="N", type=int, help="the first seed (default: 0)")
    add("--epochs", metavar="N", help="for every model that has this option")
    add("--encoder", metavar="NAME", help="for every model that has this option")
    add("--json", dest="as_json", action="store_true", help="print a JSON object for each row")
    add_reading_options(parser)


def run(as_json: bool = False, **options: Any) -> None:
    results = compare(**options)
    if as_json:
        print(results.to_json(orient="records"))
    else:
        print(_text(results))
    if "p_value" not in results:
        raise TrainingError("Every model failed.")


def _text(results: pd.DataFrame) -> str:
    task, failed = TASKS[results.attrs["task"]], results.dropna(subset="error")
    best = results[task.metric].max() if task.metric in results else None
    rows = [["model", *task.headline, "seconds", f"{task.metric} against the best"]]
    for row in results.to_dict("records"):
        if pd.notna(row["error"]):
            rows.append([row["model"], *["-"] * len(task.headline), "-", "failed"])
            continue
        cells = [
            f"{row[m]:.3f} ({row[m + '_low']:.3f}-{row[m + '_high']:.3f})" for m in task.headline
        ]
        verdict = "worse" if row["differs_from_best"] else "within noise"
        seconds = "-" if pd.isna(row["seconds"]) else f"{row['seconds']:.0f}"
        rows.append(
            [row["model"], *cells, seconds, "best" if row[task.metric] == best else verdict]
        )
    notes = ["In brackets: 95% intervals. Worse: p < 0.05 in a paired test."]
    if "sampled_negatives" in results:
        notes.append("The log holds only clicks: each was ranked against sampled items.")
    notes += [f"{row.model} failed: {row.error}" for row in failed.itertuples()]
    return "\n".join([table(rows), "", *notes])
