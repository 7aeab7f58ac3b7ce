"""Write a saved model's result for each row of the data."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from rec_tag.cli.arguments import add_read_options, add_saved_model
from rec_tag.cli.startup import load_without_keras, optimised_if_large
from rec_tag.data.io.predictions import require_output, write_predictions
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import OptionError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_saved_model(parser)
    add = parser.add_argument
    add("--data", metavar="PATH", help="the data, which needs no labels; - is standard input")
    add(
        "--out",
        metavar="FILE",
        required=True,
        help=".jsonl, .csv, .parquet, or .txt for MIND's leaderboard; - is standard output",
    )
    add("--top-k", metavar="K", type=int, help="give the best K tags, classes or candidates")
    add_read_options(parser, {field.name for field in fields(ReadOptions)} - {"refresh_every"})


def run(folder: str, out: str, top_k: int | None = None, **read_options: Any) -> None:
    path = Path(out).expanduser()
    inputs = [read_options[name] for name in ("data", "events", "items") if name in read_options]
    require_output(path, inputs)
    model = load_without_keras(folder)
    if path.suffix.lower() == ".txt" and (model.task.name != "click" or top_k is not None):
        raise OptionError(f"{path}: .txt is for ranks of all click candidates. Use .jsonl or .csv.")
    with optimised_if_large(Path(read_options.get("data") or "")):
        rows = write_predictions(model.predict_in_parts(top_k=top_k, **read_options), path)
    if out != "-":
        print(f"Wrote {rows:,} results to {path}.")
