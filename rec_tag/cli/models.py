"""List the models."""

import argparse
from itertools import groupby

from rec_tag.registry import entries


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "`rec-tag train MODEL --help` lists a model's options."


def run() -> None:
    width = max(len(entry.name) for entry in entries())
    for task, models in groupby(entries(), key=lambda entry: entry.task):
        print(task)
        for entry in models:
            print(f"  {entry.name:{width}}  {entry.summary}")
