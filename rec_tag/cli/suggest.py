"""Pick the rows of a pool that are most worth labelling."""

import argparse
from pathlib import Path
from typing import Any

from rec_tag import api
from rec_tag.cli.arguments import add_read_options, add_saved_model
from rec_tag.data.documents.review_files import (
    require_review_output,
    with_empty_labels,
    write_review_file,
)
from rec_tag.data.read_options import FILE_OPTIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_saved_model(parser)
    add = parser.add_argument
    add("--data", metavar="PATH", required=True, help="the pool of texts, which needs no labels")
    add("--count", metavar="N", type=int, help="how many rows to pick (default: 100)")
    add("--exclude", metavar="PATH", help="texts to pass over, such as 'round-*.csv'")
    add("--out", metavar="FILE", required=True, help="a new .csv or .jsonl file")
    add_read_options(parser, ("text", *FILE_OPTIONS))


def run(folder: str, data: str, out: str, **options: Any) -> None:
    require_review_output(path := Path(out).expanduser(), [data])
    model = api.load(folder)
    rows = model.suggest(data, **options).round({"score": 3})
    target = model.service.metadata["layout"]["target"]
    write_review_file(with_empty_labels(rows, target), path)
    print(f"Wrote {len(rows):,} rows to {path}. Fill in {target}, and add the file to --data.")
