"""Rank the labelled rows whose labels are probably wrong."""

import argparse
from pathlib import Path
from typing import Any

from rec_tag.cli.arguments import add_options, add_read_options
from rec_tag.data.documents.review_files import require_review_output, write_review_file
from rec_tag.data.read_options import TAGGING_OPTIONS
from rec_tag.labelling.audit import audit
from rec_tag.models.documents.presets import EncoderOptions
from rec_tag.options import options_of
from rec_tag.registry import parse_spec

SHOWN_PAIRS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", metavar="PATH", required=True, help="labelled texts, which are not changed")
    add("--out", metavar="FILE", required=True, help="a new .csv or .jsonl file, for every row")
    add(
        "--model",
        dest="spec",
        metavar="MODEL",
        help="such as tagger or svm:cost=2 (default: classifier)",
    )
    add("--seed", metavar="N", type=int, help="the seed of all that is random (default: 0)")
    shared = [each for each in options_of(EncoderOptions) if each.name in ("preset", "encoder")]
    add_options(parser, "options of classifier and tagger", shared)
    add_read_options(parser, TAGGING_OPTIONS)


def run(data: str, out: str, spec: str = "classifier", **options: Any) -> None:
    require_review_output(path := Path(out).expanduser(), [data])
    model, own_options = parse_spec(spec)
    options = own_options | options
    rows = audit(data, model, **options)
    write_review_file(rows.round({"score": 6}), path)

    counts = rows["problem"].value_counts()
    print(f"Wrote {len(rows):,} rows to {path}, the most doubtful first.")
    print(f"{counts.sum():,} of them have a problem.")
    for problem, count in counts.items():
        print(f"  {problem}: {count:,}")
    if pairs := rows.attrs["confused_classes"]:
        print(f"Pairs of classes that can't be told apart: {len(pairs):,}.")
    for pair in pairs[:SHOWN_PAIRS]:
        print(f"  {' and '.join(pair['classes'])}: {pair['share']:.0%} of their rows are swapped")
