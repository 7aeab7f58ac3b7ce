"""Whether each event is a click, from a column of labels, of counts or of kinds of event."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from rec_tag.data.clicks.click_log import UNLABELLED
from rec_tag.data.clicks.columns import plain_ids, read_ids
from rec_tag.data.io.cells import is_nested
from rec_tag.data.io.table import Table
from rec_tag.errors import DataError, OptionError
from rec_tag.progress import logger

LEFT_OUT = -2

_LABELS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "click", "clicked"), 1),
    **dict.fromkeys(("0", "-1", "false", "f", "no", "n", "view", "shown", "impression"), 0),
    "": UNLABELLED,
}
_RATING_NAME = re.compile(r"rating|stars|score|vote|^(?:rate|overall)$", re.IGNORECASE)
_KIND_NAME = re.compile(
    r"(?:(?:user|event)[ _.-]?)?(?:event|action|activity|feedback|interaction|behaviou?r|reaction"
    r"|label|target|kind|type|verb|clicks|liked?)(?:[ _.-]?(?:type|name|kind|count))?",
    re.IGNORECASE,
)
_KIND_WORD = re.compile(
    r"(?<![a-z])(?:(?:page)?view|click|impression|shown?|seen|(?:dis|un)?like|share|read|skip"
    r"|hide|purchase|buy|(?:addto)?cart|bookmark|play|watch|thumbs|(?:up|down)vote)"
    r"(?:e?d|s|ped)?(?![a-z])"
)
_MAX_KINDS = 100


def read_feedback(
    table: Table, column: str, clicks: Sequence[str], non_clicks: Sequence[str]
) -> np.ndarray:
    """[rows] int8: 1, 0, UNLABELLED for an empty cell, or LEFT_OUT for a kind that isn't named."""
    codes, values = read_ids(table, column)
    values = values.str.lower()
    if clicks or non_clicks:
        labels = values.map(_named_kinds(clicks, non_clicks)).fillna(LEFT_OUT)
        if (left_out := (labels == LEFT_OUT)[codes]).any():
            logger.info(
                f"Left out {left_out.sum():,} events of other kinds: "
                f"{_counted(codes[left_out], values)}."
            )
        return labels.to_numpy(np.int8)[codes]

    labels = values.map(_LABELS)
    if not _RATING_NAME.search(column) and "-1" not in values:
        labels = labels.where(labels.notna() | ~values.str.fullmatch("[1-9][0-9]*"), 1)  # Counts.
    if (unknown := labels.isna()[codes]).any():
        row = int(unknown.argmax())
        raise DataError(
            f"{table.where(row)}: {values[codes[row]][:60]!r} in column {column} is not 1 or 0, "
            f"true or false, or a count of clicks. The column holds {_counted(codes, values)}. "
            "Name the values that are clicks with --clicks, and any that are not with --non-clicks."
        )
    return labels.to_numpy(np.int8)[codes]


def require_named_kinds(table: Table, column: str, clicks: Sequence[str]) -> None:
    """To learn from, a log must have the kinds of event that were named as clicks."""
    codes, values = read_ids(table, column)
    absent = [kind for kind in _folded(clicks) if kind not in values.str.lower()]
    message = (
        f"No event in {table.name} is of the kind {' or '.join(absent)}, which --clicks names. "
        f"The column {column} holds {_counted(codes, values)}."
    )
    if len(absent) == len(clicks):
        raise DataError(message)
    if absent:
        logger.warning(message)


def require_no_feedback(table: Table, used: Collection[str]) -> None:
    """Every row is about to count as a click, which would be wrong if a column says otherwise."""
    for column in table.frame.columns.drop_duplicates(keep=False).difference([*used], sort=False):
        cells = table.frame[column]
        if cells.dtype == object and cells.map(is_nested).any():
            continue
        rated = bool(_RATING_NAME.search(column))
        if not rated and cells.head(10 * _MAX_KINDS).astype("str").nunique() > _MAX_KINDS:
            continue
        codes, values = read_ids(table, column)
        kinds = set(values.str.lower()) - {""}
        labels = {_LABELS.get(kind) for kind in kinds}
        named = rated or _KIND_NAME.fullmatch(column.strip())
        worded = sum(bool(_KIND_WORD.search(kind)) and len(kind) < 30 for kind in kinds)
        if len(kinds) > 1 and (named or {0, 1} == labels or worded >= max(2, len(kinds) / 3)):
            kinds_too = "" if labels == {0, 1} else " and name the values that count with --clicks"
            raise DataError(
                f"{table.name} has no column 'clicked', but {column!r} looks like one: it holds "
                f"{_counted(codes, values)}. If it is, add --columns clicked={column}{kinds_too}. "
                "If every row is a click, add --columns clicked="
            )


def _named_kinds(clicks: Sequence[str], non_clicks: Sequence[str]) -> dict[str, int]:
    if not clicks:
        raise OptionError("--non-clicks needs --clicks too, to name the kinds that are clicks.")
    for kind in set(_folded(clicks)).intersection(_folded(non_clicks)):
        raise OptionError(f"{kind!r} is in both --clicks and --non-clicks. Name it in one.")
    labels = dict.fromkeys(_folded(clicks), 1) | dict.fromkeys(_folded(non_clicks), 0)
    return {"": UNLABELLED, **labels}


def _folded(kinds: Sequence[str]) -> list[str]:
    return plain_ids(pd.Series(kinds, dtype="str")).str.lower().tolist()


def _counted(codes: np.ndarray, values: pd.Index) -> str:
    """The most frequent values, each with its number of rows."""
    counts = pd.Series(codes).value_counts()
    listed = [f"{values[code][:40]!r} ({rows:,})" for code, rows in counts.head(12).items()]
    return ", ".join(listed) + (" and more" if len(counts) > 12 else "")
