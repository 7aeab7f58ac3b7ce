"""Save a new version of a click model with today's catalogue, without retraining."""

import argparse
from pathlib import Path
from typing import Any

from rec_tag import api
from rec_tag.cli.arguments import add_keep, add_read_options, add_saved_model
from rec_tag.errors import OptionError, StorageError
from rec_tag.export import versions
from rec_tag.trained import ClickModel


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_saved_model(parser)
    parser.add_argument("--items", metavar="FILE", required=True, help="today's table of items")
    add_keep(parser)
    add_read_options(parser, {"columns", "date_order", "encoding"})


def run(folder: str, items: str, keep: int | None = None, **read_options: Any) -> None:
    version = versions.resolve(Path(folder).expanduser().absolute())
    if not version.name.isdecimal():
        raise StorageError(f"{folder} is a lone version. Move it to DIR/1, and refresh DIR.")
    model = api.load(version)
    if not isinstance(model, ClickModel):
        raise OptionError(f"refresh needs a click model, and this is a {model.task.name} model.")
    model.refresh(items, **read_options)
    print(f"Saved to {model.save(version.parent, keep)}.")
