"""Load a log's events and items into a store, for `serve --store` and for training."""

import argparse
from dataclasses import replace
from itertools import batched
from typing import Any

from rec_tag import store as stores
from rec_tag.cli.arguments import add_read_options
from rec_tag.data.clicks import ingesting
from rec_tag.data.clicks.columns import ClickSchema
from rec_tag.data.clicks.reader import locate_tables
from rec_tag.data.clicks.stored import settings_of
from rec_tag.data.read_options import CLICK_OPTIONS, ReadOptions
from rec_tag.errors import OptionError
from rec_tag.options import configure
from rec_tag.progress import track


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--store", metavar="PATH|URL", required=True, help="a SQLite file, or postgresql://...")
    add("--data", metavar="LOG", help="a table of events, or a folder with events and items")
    add_read_options(parser, set(CLICK_OPTIONS) - {"since", "refresh_every", "unknown_items"})


def run(store: str, data: str | None = None, **given: Any) -> None:
    options = configure(ReadOptions, given, "ingest")
    if data and options.events:
        raise OptionError("Give --data or --events, not both.")
    events, items = data or options.events, options.items
    if events:
        events, items = locate_tables(events, options)
    elif not items:
        raise OptionError("Give the log with --data, or a table of items with --items.")
    schema = ClickSchema.of(replace(options, items=items), None)
    rows, fields = ingesting.read_event_rows(events, schema) if events else (None, {})
    if items:
        fields = ingesting.read_item_fields(schema)

    with stores.Store(store, create=True) as target:
        target.update_settings(settings_of(options), overwrite=True)
        for ids in batched(fields, ingesting.ROWS_PER_WRITE, strict=False):
            target.update_items({id: fields[id] for id in ids}, posted=False)
        parts = () if rows is None else ingesting.with_ids(rows)
        added = sum(map(target.add_events, track(parts, "Storing events")))
    known = 0 if rows is None else len(rows) - added
    print(
        f"Stored {added:,} events and {len(fields):,} items in {target.name}."
        + (f" It had {known:,} of the log's events already." if known else "")
    )
