"""Write a click model's list of items for every user of a log."""

import argparse
from pathlib import Path
from typing import Any

from rec_tag.cli.arguments import add_read_options, add_saved_model
from rec_tag.cli.refresh import TABLE_OPTIONS, load_click_model
from rec_tag.data.io.predictions import require_output, write_predictions
from rec_tag.errors import OptionError
from rec_tag.progress import logger


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_saved_model(parser)
    add = parser.add_argument
    add("--data", metavar="LOG", required=True, help="the events that give the users' histories")
    add(
        "--out",
        metavar="FILE",
        required=True,
        help=".jsonl, .csv or .parquet; - for standard output",
    )
    add("--top-k", metavar="K", type=int, help="how many items each user gets (default: 10)")
    add(
        "--at",
        metavar="TIME",
        help="the time of the lists; later events are ignored (default: now)",
    )
    add("--users", metavar="FILE", help="list only for these user ids, one to a line")
    add("--category", metavar="C", help="list only items of this category")
    add("--max-age", metavar="AGE", help="list only items that are at most this old, such as 2d")
    add("--exclude", metavar="ID", nargs="+", help="list none of these items")
    add_read_options(parser, TABLE_OPTIONS - {"items_header", "items_sheet"})


def run(folder: str, data: str, out: str, **options: Any) -> None:
    if out.lower().endswith(".txt"):
        raise OptionError(f"--out {out} should end in .jsonl, .csv or .parquet.")
    path = Path(out).expanduser()
    require_output(path, [data, *filter(None, [options.get("users")])])
    model = load_click_model(folder, "recommend")
    rows = write_predictions(model.recommend_in_parts(data, **options), path)
    (logger.info if out == "-" else print)(f"Wrote the lists of {rows:,} users to {path}.")
