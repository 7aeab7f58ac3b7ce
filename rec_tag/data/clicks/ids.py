"""Columns of ids that aren't what they seem: lists, guests under one id, and mostly empty cells."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rec_tag.data.clicks.columns import read_ids
from rec_tag.data.clicks.impressions import ABSENT
from rec_tag.data.io.cells import NULLS, name_words, shown
from rec_tag.data.io.column_types import is_flat
from rec_tag.data.io.table import Table
from rec_tag.errors import DataError
from rec_tag.progress import logger

NO_ID = ("", "undefined", "(not set)", *NULLS)
MAX_ANONYMOUS_SHARE = 0.5
# Among so many users, guests have this share of the clicks, and so many times anyone else's.
MIN_USERS, GUEST_SHARE, GUEST_FACTOR = 10, 0.2, 5
MIN_GUEST_CLICKS = 50  # In a short log, such as the last hour's, one person may have that share.
MIN_GUEST_ITEMS = 10  # Or one user's repeats of an item could count as that many people.

_SAMPLE_ROWS = 1000
_PEOPLE = {"user", "visitor", "session", "client", "customer", "anonymous", "cookie", "id"}
_PRINTED_LIST = r"[\[{].*,.*[\]}]"


def require_single_ids(table: Table, columns: Mapping[str, str]) -> None:
    """A list would pass for one long id. `columns` has the real names of ours."""
    sample = table.take(slice(None, None, len(table) // _SAMPLE_ROWS + 1))
    for name in ("user", "item", "impression"):
        if column := columns.get(name):
            for rows, is_list in (
                (table, _real_lists(table, column)),
                (sample, _written_lists(sample, column, columns["item"], name)),
            ):
                if is_list.any():
                    row = int(is_list.argmax())
                    remedy = "Give each event a row of its own, or name another column"
                    if name == "impression":
                        remedy = "Ignore it with --columns impression= or name a column of ids"
                    raise DataError(
                        f"{rows.where(row)}: {shown(rows.frame[column].iloc[row])} in column "
                        f"{column} is a list, not the id of one {name}. {remedy} with "
                        f"--columns {name}=NAME."
                    )


def require_users(
    table: Table, columns: Mapping[str, str], users: np.ndarray, is_confirmed: bool
) -> None:
    """Where most rows have no user, another column often tells the visitors apart."""
    if (share := np.mean(users == ABSENT)) <= MAX_ANONYMOUS_SHARE:
        return
    problem = f"{share:.0%} of the rows of {table.name} have no user in column {columns['user']}"
    anonymous = table.take(users == ABSENT)
    unused = table.frame.columns.drop_duplicates(keep=False).difference([*columns.values()], False)
    others = [name for name in unused if not is_confirmed and _names_visitors(anonymous, name)]
    if others:
        raise DataError(
            f"{problem}, but they have {' and '.join(others)}. If that tells visitors apart, add "
            f"--columns user={others[0]}. To go on as it is, add --columns user={columns['user']}"
        )
    logger.warning(f"{problem}. They count towards the items' popularity only.")


def without_guests(
    users: np.ndarray, ids: pd.Index, items: np.ndarray, clicked: np.ndarray
) -> np.ndarray:
    """`users`, with ABSENT for an id under which a site logs all its guests.

    Guests click as widely as others do. An id that stays on a few items is left for the bots' rule.
    """
    counted = clicked & (users != ABSENT)
    counts = np.bincount(users[counted])
    if np.count_nonzero(counts) < MIN_USERS:
        return users
    second, most = np.sort(counts)[-2:]
    if most < max(MIN_GUEST_CLICKS, GUEST_SHARE * counts.sum(), GUEST_FACTOR * second):
        return users
    is_guest = users == counts.argmax()
    theirs, others = items[counted & is_guest], items[counted & ~is_guest]
    if len(np.unique(theirs)) < max(MIN_GUEST_ITEMS, len(np.unique(others[: len(theirs)])) / 2):
        return users
    logger.info(
        f"The user {ids[counts.argmax()][:60]!r} has {most / counts.sum():.0%} of the clicks, so "
        "that id is taken for guests, whose rows have no user."
    )
    return np.where(is_guest, ABSENT, users).astype(users.dtype)


def _real_lists(table: Table, column: str) -> np.ndarray:
    cells = table.frame[column]
    if cells.dtype != object and not isinstance(cells.dtype, pd.ArrowDtype):
        return np.zeros(len(cells), bool)
    return np.array(
        [isinstance(cell, list | tuple | np.ndarray) and len(cell) > 1 for cell in cells]
    )


def _written_lists(table: Table, column: str, item_column: str, name: str) -> np.ndarray:
    """[rows] mask of the cells that are printed lists, or that list items between separators."""
    cells = pd.Series(table.strings(column), dtype="str").str.strip()
    is_list = cells.str.fullmatch(_PRINTED_LIST).to_numpy(bool)
    items = table.strings(item_column)
    pieces = cells.str.split(r"\s*[|,;]\s*" if name == "item" else r"[|,;\s]+", regex=True)
    several = pieces.map(len).to_numpy() > 1
    if name == "user" or not several.any():
        return is_list
    if name == "item":
        of_items = pieces.map(set(items).issuperset).to_numpy(bool)
    else:
        of_items = np.array([item in row for item, row in zip(items, pieces, strict=True)])
    return is_list | (several & of_items & (of_items[several].mean() > 0.5))


def _names_visitors(anonymous: Table, column: str) -> bool:
    if not name_words(column) & _PEOPLE or not is_flat(anonymous, column):
        return False
    codes, ids = read_ids(anonymous, column)
    is_filled = np.mean(ids.str.lower().isin(NO_ID)[codes]) < MAX_ANONYMOUS_SHARE
    return bool(is_filled) and 1 < len(ids) < len(anonymous)
