"""Write a saved model's result for each row of the data."""

import argparse
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from rec_tag import api
from rec_tag.cli.arguments import add_read_options, add_saved_model
from rec_tag.data.io.predictions import require_output, write_predictions
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import OptionError
from rec_tag.ops.optimising import unoptimised
from rec_tag.progress import logger

SMALL_FILE_BYTES = 16_000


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
    model = api.load(folder)
    if path.suffix.lower() == ".txt" and (model.task.name != "click" or top_k is not None):
        raise OptionError(f"{path}: .txt is for ranks of all click candidates. Use .jsonl or .csv.")
    parts = _noting_unanswered(model.predict_in_parts(top_k=top_k, **read_options))
    data = Path(read_options.get("data") or "")
    is_small = data.is_file() and data.stat().st_size < SMALL_FILE_BYTES
    with unoptimised() if is_small else nullcontext():
        rows = write_predictions(parts, path)
    if out != "-":
        print(f"Wrote {rows:,} results to {path}.")


def _noting_unanswered(parts: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Pass the results on, and then say what share of the texts got no tag or no class."""
    texts, unanswered, answer = 0, 0, None
    for part in parts:
        texts += len(part)
        if "tags" in part:
            answer, unanswered = "tag", unanswered + sum(not tags for tags in part["tags"])
        elif "label" in part:
            answer, unanswered = "class", unanswered + part["label"].isna().sum()
        yield part
    if answer and texts:
        logger.info(
            f"{unanswered:,} of {texts:,} texts ({unanswered / texts:.1%}) got no {answer}."
        )
