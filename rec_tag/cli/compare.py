"""Score several models on the same rows: saved ones, or new ones that it trains."""

import argparse
from typing import Any

from rec_tag.cli.arguments import add_read_options, add_report
from rec_tag.cli.tables import table
from rec_tag.comparison import compare
from rec_tag.errors import TrainingError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "models", metavar="MODEL", nargs="+", help="a name, as in rnn:cell=gru, or a model's folder"
    )
    add("--data", metavar="PATH|NAME", help="what to learn from (default: a generated sample)")
    add("--test", metavar="PATH", help="what to score (default: a part of --data)")
    add("--repeats", metavar="N", type=int, help="train each model with N seeds (default: 1)")
    add("--splits", metavar="N", type=int, help="score on N random 70/30 splits of --data")
    add("--seed", metavar="N", type=int, help="the first seed (default: 0)")
    add("--epochs", metavar="N", help="for every model that has this option")
    add("--encoder", metavar="NAME", help="for every model that has this option")
    add("--json", dest="as_json", action="store_true", help="print a JSON object for each row")
    add_report(parser)
    add_read_options(parser)


def run(as_json: bool = False, **options: Any) -> None:
    results = compare(**options)
    if as_json:
        print(results.to_json(orient="records"))
    else:
        summary = results.summary()
        print(table([list(summary), *summary.to_numpy().tolist()]), "", *results.notes(), sep="\n")
    if "p_value" not in results:
        raise TrainingError("Every model failed.")
