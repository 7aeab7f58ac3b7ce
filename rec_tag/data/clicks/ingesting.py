"""A log's files as the rows of a store. All of it is checked before any is written."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from rec_tag.data.clicks import attributes, feedback
from rec_tag.data.clicks.click_log import TEXT_FIELDS, UNLABELLED
from rec_tag.data.clicks.columns import ClickSchema, read_ids
from rec_tag.data.clicks.events import EventColumns
from rec_tag.data.clicks.items import joined_items, read_items
from rec_tag.data.clicks.stored import TIME_FIELDS
from rec_tag.data.io.cells import fold_name
from rec_tag.data.io.column_types import Cells, is_flat
from rec_tag.data.io.table import Table
from rec_tag.data.read_options import Source
from rec_tag.errors import DataError
from rec_tag.progress import hidden, logger
from rec_tag.store.rows import CONTROL_CHARACTER, MAX_ID, MAX_KIND, Event, Fields

ROWS_PER_WRITE = 5000  # A server's writes take turns with these.


def read_event_rows(source: Source, schema: ClickSchema) -> tuple[pd.DataFrame, dict[str, Fields]]:
    """The columns of `Event`, and the items that the table describes if no other one does."""
    table, columns = schema.read(source, "events")
    if "clicked" not in schema.given and "clicked" not in columns and table.find("kind"):
        columns["clicked"] = str(table.find("kind"))
    reader = EventColumns(table, columns, schema, "count")
    kinds, labels = _kinds_and_labels(reader)
    codes, ids = read_ids(table, columns["item"])
    no_item = (ids == "")[codes]
    reader.require("item", no_item & (labels != feedback.LEFT_OUT))  # A login has none.
    rows = pd.DataFrame(
        {
            "user_id": _texts(table, "user", *reader.numbered("user")),
            "item": _texts(table, "item", codes, ids),
            "microseconds": np.round(reader.times() * 1e6).astype(np.int64),
            "kind": kinds,
            "clicked": labels != 0,
            "impression": _texts(table, "impression", *reader.numbered("impression")),
        }
    )
    if (skipped := no_item | (labels == UNLABELLED)).any():
        logger.info(f"Left out {skipped.sum():,} rows with no item, or with no label or kind.")
    items = {}
    if schema.options.items is None and not no_item.all():
        items = _fields_of(joined_items(table.without(no_item), columns, schema))
    return rows[~skipped], items


def with_ids(rows: pd.DataFrame) -> Iterator[list[Event]]:
    """In parts. An id comes from the row's values, so a log that is loaded again adds nothing."""
    hashes = pd.util.hash_pandas_object(rows, index=False)
    rows = rows.assign(hash=hashes, turn=hashes.groupby(hashes).cumcount())
    for start in range(0, len(rows), ROWS_PER_WRITE):
        part = rows.iloc[start : start + ROWS_PER_WRITE]
        yield [
            # With the time in front, a log's ids go into their index in order.
            Event(user, item, time, kind, clicked, impression, f"{time:x}-{hash:x}-{turn}")
            for user, item, time, kind, clicked, impression, hash, turn in zip(
                *(part[name].tolist() for name in part), strict=True
            )
        ]


def read_item_fields(schema: ClickSchema) -> dict[str, Fields]:
    """Each item's cells under our names. Which of them are attributes is for training to say."""
    with hidden():
        read_items(replace(schema.options, attributes=("none",)), None)  # For its checks.
    table, columns = schema.read(schema.options.items, "items")
    others = attributes.attribute_columns(table, columns)
    if named := {*map(fold_name, schema.options.attributes)}:
        others = {name: column for name, column in others.items() if name in named}
    fields = pd.DataFrame(
        {
            **{
                name: Cells.of(table, column).strings()
                for name, column in others.items()
                if is_flat(table, column) and name not in ("item", *TEXT_FIELDS, *TIME_FIELDS)
            },
            **{name: table.strings(columns[name]) for name in TEXT_FIELDS if name in columns},
            **{name: schema.times(table, columns[name]) for name in TIME_FIELDS if name in columns},
            "item": _texts(table, "item", *read_ids(table, columns["item"])),
        }
    )
    return _by_id(fields)


def _kinds_and_labels(reader: EventColumns) -> tuple[np.ndarray | str, np.ndarray]:
    """Kinds are stored as they are, since each training may give them other meanings."""
    table, column, options = reader.table, reader.columns.get("clicked"), reader.schema.options
    if not column or not (feedback.names_kinds(options) or fold_name(column) == "kind"):
        return "", reader.labels()
    codes, names = read_ids(table, column)
    labels = np.ones(len(table), np.int8)
    if feedback.names_kinds(options):
        with hidden():
            named = reader.labels()
        labels = np.where(np.isin(named, (feedback.LEFT_OUT, UNLABELLED)), named, labels)
    return _texts(table, "kind", codes, names.str.lower(), MAX_KIND), labels


def _texts(
    table: Table, what: str, codes: np.ndarray, ids: pd.Index, longest: int = MAX_ID
) -> np.ndarray:
    """Each row's id, which is empty for the code -1."""
    unfit = np.append((ids.str.len() > longest) | ids.str.contains(CONTROL_CHARACTER), False)[codes]
    if unfit.any():
        raise DataError(
            f"{table.where(int(unfit.argmax()))}: the {what} has a tab or another control "
            f"character, or more than {longest} characters. Correct it, or delete the row."
        )
    return np.append(ids.to_numpy(object), "")[codes]


def _fields_of(items: pd.DataFrame) -> dict[str, Fields]:
    """From a log's table of items, without the columns that it lacked."""
    fields = items[["item"]].copy()
    for attribute in items.attrs["attributes"]:
        fields[attribute.name] = items[attribute.column].astype("str").fillna("")
    for name in (*TEXT_FIELDS, *TIME_FIELDS):
        if (items[name].dropna() != "").any():
            fields[name] = items[name]
    return _by_id(fields)


def _by_id(fields: pd.DataFrame) -> dict[str, Fields]:
    rows = fields.astype(object).where(fields.notna(), None).to_dict("records")
    return {row.pop("item"): row for row in rows}
