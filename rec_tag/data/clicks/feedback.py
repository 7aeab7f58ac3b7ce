"""Whether each event is a click, from a column of labels, of counts or of kinds of event."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from rec_tag.data.clicks.click_log import UNLABELLED
from rec_tag.data.clicks.columns import read_ids
from rec_tag.data.clicks.kinds import folded
from rec_tag.data.io.cells import is_nested, name_words
from rec_tag.data.io.table import Table
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError, OptionError
from rec_tag.options import flag
from rec_tag.progress import logger

LEFT_OUT, DISLIKED = -2, -3

_LABELS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "click", "clicked"), 1),
    **dict.fromkeys(("0", "-1", "false", "f", "no", "n", "view", "shown", "impression"), 0),
    "": UNLABELLED,
}
# The words in a column's name.
_RATINGS = {"rating", "ratings", "stars", "score", "vote", "rate", "overall", "grade"}
_COUNTS = {"count", "clicks", "n", "num", "times", "plays", "views", "reads", "visits"}
_KINDS = {
    *("event", "action", "activity", "feedback", "interaction", "behavior", "behaviour"),
    *("reaction", "engagement", "verb"),
}
_OUTCOMES = {"label", "click", "clicks", "like", "liked", "likes", "relevance", "response"}
_VAGUE = {"type", "kind", "target"}
_FILLERS = {"user", "type", "kind", "name", "value", "code", "is", "count", "n", "num"}
_PLACES = {
    *("referrer", "referer", "source", "medium", "channel", "campaign", "page", "path", "url"),
    *("screen", "widget", "module", "placement", "section", "topic", "tag", "tags", "query"),
}
_SMALL_NUMBERS = {"quantity", "qty", "position", "rank", "slot", "weekday", "day", "month", "id"}
_KIND_WORD = re.compile(
    r"(?:(?:page)?view|pv|click|impression|shown?|seen|(?:dis|un)?like|share|read|skip|hide|open"
    r"|ignore|dismiss|purchase|buy|(?:addto)?cart|bookmark|fav|favou?rite|play|watch|thumbs"
    r"|(?:up|down)(?:vote)?|positive|negative)(?:e?d|s|ped)?"
)
_REFUSALS = {"0", "-1", "false", "no", "dislike"}
_MAX_KINDS = 100


def read_feedback(table: Table, column: str, options: ReadOptions) -> np.ndarray:
    """[rows] int8: 1, 0, DISLIKED, UNLABELLED if empty, or LEFT_OUT for a kind that isn't named."""
    codes, values = read_ids(table, column)
    values = values.str.lower()
    if names_kinds(options):
        labels = values.map(named_kinds(options)).fillna(LEFT_OUT)
        if (left_out := (labels == LEFT_OUT)[codes]).any():
            logger.info(
                f"Left out {left_out.sum():,} events of other kinds: "
                f"{_counted(codes[left_out], values)}."
            )
        return labels.to_numpy(np.int8)[codes]

    labels = values.map(_LABELS)
    if _may_be_counts(column, codes, values):
        labels = labels.where(labels.notna() | ~values.str.fullmatch("[1-9][0-9]*"), 1)
    if (unknown := labels.isna()[codes]).any():
        row = int(unknown.argmax())
        raise DataError(
            f"{table.where(row)}: {values[codes[row]][:60]!r} in column {column} is not 1 or 0, "
            f"true or false, or a count of clicks. The column holds {_counted(codes, values)}. "
            "Name the values that are clicks with --clicks, and any that are not with --non-clicks."
        )
    return labels.to_numpy(np.int8)[codes]


def names_kinds(options: ReadOptions) -> bool:
    return bool(options.clicks or options.non_clicks or options.dislikes or options.goal)


def require_named_kinds(table: Table, column: str, options: ReadOptions) -> None:
    """To learn from, a log must have the kinds of event that were named."""
    codes, values = read_ids(table, column)
    for name in ("clicks", "goal", "dislikes"):
        named = folded(getattr(options, name))
        absent = [kind for kind in named if kind not in values.str.lower()]
        message = (
            f"No event in {table.name} is of the kind {' or '.join(absent)}, which {flag(name)} "
            f"names. The column {column} holds {_counted(codes, values)}."
        )
        if absent and absent == named and name != "dislikes":
            raise DataError(message)
        if absent:
            logger.warning(message)


def require_no_feedback(table: Table, used: Collection[str], ids: Collection[str]) -> None:
    """Every row is about to count as a click, which would be wrong if a column says otherwise.

    `ids` are the columns of the users and of the items.
    """
    for column in table.frame.columns.drop_duplicates(keep=False).difference([*used], sort=False):
        cells = table.frame[column]
        if cells.dtype == object and cells.map(is_nested).any():
            continue
        many = cells.head(10 * _MAX_KINDS).astype("str").nunique() > _MAX_KINDS
        if many and "rating" not in name_words(column):
            continue
        codes, values = read_ids(table, column)
        if _looks_like_feedback(column, values[values != ""]) or (
            _look_like_stars(column, codes, values)
            and not any(_describes(read_ids(table, each)[0], codes) for each in ids)
        ):
            flags = {_LABELS.get(kind) for kind in values.str.lower() if kind} <= {0, 1}
            kinds_too = "" if flags else " and name the values that count with --clicks"
            raise DataError(
                f"{table.name} has no column 'clicked', but {column!r} looks like one: it holds "
                f"{_counted(codes, values)}. If it is, add --columns clicked={column}{kinds_too}. "
                "If every row is a click, add --columns clicked="
            )


def _looks_like_feedback(column: str, values: pd.Index) -> bool:
    """By its name or by its different `values`. A vague name, such as `type`, needs both."""
    name, kinds = name_words(column), set(values.str.lower())
    core = name - _FILLERS
    named = bool(core) and core <= _KINDS | _OUTCOMES | _RATINGS
    if len(kinds) < 2:
        return named and bool(kinds & _REFUSALS)
    if {_LABELS.get(kind) for kind in kinds} == {0, 1}:
        return True
    numbers = values.str.fullmatch(r"-?[0-9.]+").mean() > 0.5
    if name & _COUNTS and numbers:  # Where each count is 1 or more, each row is a click.
        return named and bool(kinds & _REFUSALS)
    worded = sum(
        len(kind) < 30 and any(map(_KIND_WORD.fullmatch, name_words(kind))) for kind in values
    )
    rated = numbers and ("rating" in name or (name & _RATINGS - {"rate"} and len(kinds) <= 10))
    if named or rated or (name and name <= _VAGUE and (numbers or worded)):
        return True
    return not name & _PLACES and worded >= max(2, len(kinds) / 3)


def _look_like_stars(column: str, codes: np.ndarray, values: pd.Index) -> bool:
    """Whether they are on a scale up to 5 or 10. Unlike counts, ratings are not mostly 1."""
    stars = pd.to_numeric(values.str.replace(",", "."), errors="coerce").to_numpy(float)
    stars = stars[values != ""]
    on_scale = len(stars) > 2 and np.isin(2 * stars, range(21)).all() and stars.max() in (5, 10)
    is_other = name_words(column) & (_COUNTS | _PLACES | _SMALL_NUMBERS)
    return bool(on_scale and not is_other) and values[np.bincount(codes).argmax()] != "1"


def _describes(ids: np.ndarray, codes: np.ndarray) -> bool:
    """Whether ids repeat, each always with the same value: a user's age group, say."""
    pairs = pd.DataFrame({"id": ids, "value": codes}).drop_duplicates()
    return len(pairs) < 0.9 * len(ids) and pairs["id"].is_unique


def _may_be_counts(column: str, codes: np.ndarray, values: pd.Index) -> bool:
    """Ratings and numbered kinds are whole numbers too, but few, and not mostly 1."""
    name = name_words(column)
    if "-1" in values or (name & (_RATINGS | _KINDS | _VAGUE) and not name & _COUNTS):
        return False
    mostly_one = 2 * (values == "1")[codes].sum() >= (values != "")[codes].sum()
    named = name & {*_COUNTS, "click", "clicked"}
    return bool(named or "0" in values or len(values) > 10 or mostly_one)


def named_kinds(options: ReadOptions) -> dict[str, int]:
    labels, flags = {"": UNLABELLED}, dict[str, str]()
    for name, label in (("clicks", 1), ("non_clicks", 0), ("dislikes", DISLIKED)):
        for kind in folded(getattr(options, name)):
            if flags.setdefault(kind, flag(name)) != flag(name):
                raise OptionError(
                    f"{kind!r} is in both {flags[kind]} and {flag(name)}. Name it in one."
                )
            labels[kind] = label
    if not options.clicks:
        given = next(iter(flags.values()), "--goal")
        raise OptionError(f"{given} needs --clicks too, to name the kinds that are clicks.")
    for kind in folded(options.goal):
        if labels.get(kind) != 1:
            raise OptionError(f"--goal names {kind!r}, which is not in --clicks. Add it there.")
    return labels


def _counted(codes: np.ndarray, values: pd.Index) -> str:
    """The most frequent values, each with its number of rows."""
    counts = pd.Series(codes).value_counts()
    listed = [f"{values[code][:40]!r} ({rows:,})" for code, rows in counts.head(12).items()]
    return ", ".join(listed) + (" and more" if len(counts) > 12 else "")
