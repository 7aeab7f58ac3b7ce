"""A table of events, one row for each item that a user clicked or was shown, as impressions."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rec_tag.data.clicks.click_log import MAX_CANDIDATES, UNLABELLED, ClickLog
from rec_tag.data.clicks.columns import ColumnNames
from rec_tag.data.clicks.ragged import RaggedArray
from rec_tag.data.io.tables import Table
from rec_tag.data.io.times import parse_times
from rec_tag.data.read_options import ReadOptions, Source
from rec_tag.errors import DataError
from rec_tag.progress import logger

LABELS = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y", "click", "clicked"), 1),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n", "view", "shown", "impression"), 0),
    "": UNLABELLED,
}


def read_events(
    source: Source,
    items: pd.DataFrame | None,
    names: ColumnNames,
    read_options: ReadOptions,
    unlabelled_means: int | None = None,
) -> ClickLog:
    """For prediction, `unlabelled_means` is the label of rows in a table that has none.

    Every row then keeps its place. With no `items`, the log's items are the ids that it uses.
    """
    table, columns = names.read(source, "events", read_options.encoding)
    if not len(table):
        raise DataError(f"{table.name} holds no events.")
    if items is None:
        ids = _distinct(table, columns["item"])[1]
        items = pd.DataFrame({"item": ids, "title": ids})
    events = _events(table, columns, items, read_options)
    if "clicked" not in columns and "clicked" not in names.merged:
        _require_no_labels(table, columns)
        if unlabelled_means == UNLABELLED:
            events["clicked"] = np.int8(UNLABELLED)
            logger.warning(
                f"{table.name} has no column 'clicked', so no reader has a history. Add it, with 1 "
                "for earlier clicks and empty cells for the rows to rank."
            )
    events = _without_unknown_items(events, table, columns["item"])
    if unlabelled_means is None and (events["clicked"] == 1).all():
        # A second click would be measured with itself as history.
        events = events.sort_values("time", kind="stable").drop_duplicates(["user", "item"])

    # An item that was logged as shown, and again as clicked, is one candidate.
    shown = events.sort_index().groupby(["group", "item"], sort=False)["clicked"].max()
    shown = shown.reset_index().sort_values("group", kind="stable")
    impressions = events.groupby("group").agg({"user": "first", "time": "min", "id": "first"})
    lengths = shown.groupby("group").size().to_numpy()
    if lengths.max() > MAX_CANDIDATES:
        row = events.index[events["group"] == impressions.index[lengths.argmax()]][0]
        raise DataError(
            f"{table.where(row)} starts an impression of {lengths.max():,} items, and the limit "
            f"is {MAX_CANDIDATES:,}. Check the impression and time columns."
        )
    titled = (items["title"] != "").to_numpy()
    codes, user_ids = _distinct(table, columns["user"])
    users = user_ids[codes[impressions["user"]]]
    return ClickLog(
        items=items,
        ids=_ids(impressions, users),
        users=users,
        times=impressions["time"].to_numpy(),
        history=_histories(events[(events["clicked"] == 1) & titled[events["item"]]], impressions),
        candidates=RaggedArray.of_lengths(shown["item"].to_numpy(np.int32), lengths),
        clicked=RaggedArray.of_lengths(shown["clicked"].to_numpy(np.int8), lengths),
        source=table.name,
        columns=names.merged,
        continuous=True,
    )


def _events(
    table: Table, columns: Mapping[str, str], items: pd.DataFrame, read_options: ReadOptions
) -> pd.DataFrame:
    """The table in numbers. A user is the row where they first appear; a group, an impression."""
    codes, names = _distinct(table, columns["item"])
    events = pd.DataFrame({"item": pd.Index(items["item"]).get_indexer(names)[codes]})
    blank = {"item": (names == "")[codes]}
    codes, names = _distinct(table, columns["user"])
    events["user"] = np.unique(codes, return_index=True)[1][codes]
    events["time"] = parse_times(table, columns["time"], read_options.date_order)
    blank |= {"user": (names == "")[codes], "time": events["time"].isna().to_numpy()}
    for name, rows in blank.items():
        if rows.any():
            raise DataError(
                f"{table.where(rows.argmax())} has no {name}. Add it, or delete the row."
            )
    events["clicked"] = _labels(table, columns["clicked"]) if "clicked" in columns else np.int8(1)

    events["id"], impression = "", np.full(len(table), -1)
    if "impression" in columns:
        codes, names = _distinct(table, columns["impression"])
        events["id"] = pd.Series(names[codes], dtype=object)
        impression = np.where((names == "")[codes], -1, codes)
    moment = np.where(impression < 0, events["time"], 0.0)
    events["group"] = events.groupby([events["user"], impression, moment], sort=False).ngroup()
    return events


def _distinct(table: Table, column: str) -> tuple[np.ndarray, np.ndarray]:
    """Each row's number among the column's values, less their outer spaces, and those values."""
    codes, typed = pd.factorize(table.strings(column))
    merged, values = pd.factorize(np.array([value.strip() for value in typed], object))
    return merged[codes], values


def _labels(table: Table, column: str) -> np.ndarray:
    codes, values = _distinct(table, column)
    for code, value in enumerate(values):
        if value.lower() not in LABELS:
            raise DataError(
                f"{table.where(int(np.argmax(codes == code)))}: {value[:60]!r} in column {column} "
                "should be 1 or 0, true or false, or yes or no."
            )
    return np.array([LABELS[value.lower()] for value in values], np.int8)[codes]


def _require_no_labels(table: Table, columns: Mapping[str, str]) -> None:
    """Every row is about to count as a click, which would be wrong if a column says otherwise."""
    for column in table.frame.columns.drop_duplicates(keep=False).difference([*columns.values()]):
        labels = {LABELS.get(value.lower()) for value in _distinct(table, column)[1]}
        if labels - {UNLABELLED} == {0, 1}:
            raise DataError(
                f"{table.name} has no column 'clicked', but {column!r} looks like one. If it is, "
                f"add --columns clicked={column}. If every row is a click, add --columns clicked="
            )


def _without_unknown_items(events: pd.DataFrame, table: Table, column: str) -> pd.DataFrame:
    """A click on a deleted item can be skipped, but a ranking must not lose a candidate."""
    unknown = events["item"] < 0
    if not unknown.any():
        return events
    ranked = events["group"].isin(events["group"][events["clicked"] != 1])
    if (fatal := unknown & (ranked | unknown.all())).any():
        row = int(fatal.argmax())
        raise DataError(
            f"{table.where(row)}: the item {table.strings(column)[row][:60]!r} is not in the table "
            "of items. Add it there, or delete the row."
        )
    logger.info(f"Skipped {unknown.sum():,} clicks on items that aren't in the table of items.")
    return events[~unknown]


def _histories(clicks: pd.DataFrame, impressions: pd.DataFrame) -> RaggedArray:
    """For each impression, its user's first click on each item, strictly before its time."""
    clicks = clicks.sort_values(["user", "time", "item"]).drop_duplicates(["user", "item"])
    moments = np.unique(np.r_[clicks["time"], impressions["time"]])

    def position(table: pd.DataFrame) -> np.ndarray:
        """One number that sorts by user and then by time."""
        return table["user"].to_numpy() * len(moments) + np.searchsorted(moments, table["time"])

    starts = np.searchsorted(clicks["user"], impressions["user"])
    stops = np.searchsorted(position(clicks), position(impressions))
    return RaggedArray(clicks["item"].to_numpy(np.int32), starts, stops)


def _ids(impressions: pd.DataFrame, users: np.ndarray) -> np.ndarray:
    """An impression with no id of its own is named for its user and time."""
    moments = np.datetime_as_string(impressions["time"].to_numpy().astype("datetime64[s]"))
    return np.array(
        [
            id or f"{user}@{moment}"
            for id, user, moment in zip(impressions["id"], users, moments.tolist(), strict=True)
        ],
        object,
    )
