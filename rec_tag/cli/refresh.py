"""Save a new version of a click model with today's items and events, without retraining."""

import argparse
from pathlib import Path
from typing import Any

from rec_tag import api
from rec_tag.cli.arguments import add_keep, add_read_options, add_saved_model
from rec_tag.data.read_options import CLICK_OPTIONS
from rec_tag.errors import OptionError, StorageError
from rec_tag.export import versions
from rec_tag.progress import logger
from rec_tag.trained import ClickModel

ATTEMPTS = 3
# The options for reading tables, without those that say what to measure.
TABLE_OPTIONS = set(CLICK_OPTIONS) - {
    *("events", "items", "since", "refresh_every", "unknown_items", "goal", "seen", "attributes")
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_saved_model(parser)
    add = parser.add_argument
    add("--items", metavar="FILE", help="today's table of items; the others are withdrawn")
    add("--events", metavar="FILE", help="the whole log, or any part of it; no row counts twice")
    add("--append", action="store_true", help="make these items available, and keep the others")
    add("--force", action="store_true", help="go on even if most items would be withdrawn")
    add_keep(parser)
    add_read_options(parser, TABLE_OPTIONS)


def run(folder: str, keep: int | None = None, **options: Any) -> None:
    path = Path(folder).expanduser().absolute()
    for attempts_left in reversed(range(ATTEMPTS)):
        version = versions.resolve(path)
        if not version.name.isdecimal():
            raise StorageError(f"{folder} is a lone version. Move it to DIR/1, and refresh DIR.")
        model = load_click_model(version, "refresh")
        model.refresh(**options)
        try:
            print(f"Saved to {model.save(version.parent, keep)}.")
            return
        except versions.SupersededError:
            if version == path or not attempts_left:
                raise
            logger.info("A newer version was saved meanwhile, so that one is refreshed instead.")


def load_click_model(folder: str | Path, command: str) -> ClickModel:
    model = api.load(folder)
    if not isinstance(model, ClickModel):
        raise OptionError(f"{command} needs a click model, and this is a {model.task.name} model.")
    return model
