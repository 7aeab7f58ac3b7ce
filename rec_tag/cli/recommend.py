"""Write a click model's list of items for every user of a log."""

import argparse
import re
from pathlib import Path
from typing import Any

from rec_tag.cli.arguments import add_read_options, add_saved_model
from rec_tag.cli.refresh import TABLE_OPTIONS, load_click_model
from rec_tag.data.io.predictions import require_output, write_predictions
from rec_tag.errors import OptionError
from rec_tag.progress import logger
from rec_tag.tasks.click.setup import SEEN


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
    add("--seen", choices=SEEN, help="whether lists may hold items of the user's history")
    add(
        "--where",
        metavar="NAME=VALUES",
        action="append",
        help="list only items with such an attribute, as in brand=A,B or price=5..20; may repeat",
    )
    add(
        "--max-per",
        metavar="NAME=N",
        action="append",
        help="list at most so many items that share a value, as in brand=2; may repeat",
    )
    add_read_options(parser, TABLE_OPTIONS - {"items_header", "items_sheet"})


def run(folder: str, data: str, out: str, **options: Any) -> None:
    if out.lower().endswith(".txt"):
        raise OptionError(f"--out {out} should end in .jsonl, .csv or .parquet.")
    path = Path(out).expanduser()
    require_output(path, [data, *filter(None, [options.get("users")])])
    if "where" in options:
        named = _named(options["where"], "--where", "brand=A,B")
        options["where"] = {name: _values(values) for name, values in named.items()}
    if "max_per" in options:
        options["max_per"] = _named(options["max_per"], "--max-per", "brand=2")
    model = load_click_model(folder, "recommend")
    rows = write_predictions(model.recommend_in_parts(data, **options), path)
    (logger.info if out == "-" else print)(f"Wrote the lists of {rows:,} users to {path}.")


def _named(conditions: list[str], flag: str, example: str) -> dict[str, str]:
    named: dict[str, str] = {}
    for name, equals, value in (condition.partition("=") for condition in conditions):
        if not equals or not value.strip():
            raise OptionError(f"Can't read {flag} {name}{equals}. Write it as {example}.")
        if name.strip() in named:
            raise OptionError(f"{flag} names {name} twice. Give it once, as in {example}.")
        named[name.strip()] = value.strip()
    return named


def _values(text: str) -> list[str]:
    """Split by commas or, so that a value can hold a comma, by bars."""
    if re.search(r"[0-9],[0-9]", text) and ".." in text and "|" not in text:
        raise OptionError(
            f"In --where {text}, a comma could be in a number or between values. Write numbers "
            "without commas, and split several ranges by |."
        )
    return [value for value in text.split("|" if "|" in text else ",") if value.strip()]
