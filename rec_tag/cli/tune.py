"""Search for a model's best options within a given time, and save it with them."""

import argparse
from typing import Any

from rec_tag import tuning
from rec_tag.cli import train
from rec_tag.cli.arguments import add_model_parsers, default_out


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for model in add_model_parsers(parser):
        model.add_argument("--time", help="how long it may take, as in 30m (default: 10m)")


def run(model: str, out: str | None = None, as_json: bool = False, **options: Any) -> None:
    out = out or default_out(model, options)
    try:
        trained = tuning.tune(model, out=out, **options)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("To go on, repeat the command.") from None
    train.show(trained, out, options.get("data"), as_json)
