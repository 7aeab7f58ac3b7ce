"""The files of `suggest` and `audit`: a user's rows with our columns, for a person to fill in.

Such a file is read back as if it had only the user's columns.
"""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rec_tag.data.documents.columns import USUAL_TARGETS, target_columns
from rec_tag.data.io import locations
from rec_tag.data.io.cells import cell_text, fold_name, is_nested
from rec_tag.data.io.formats import frame_table
from rec_tag.data.io.predictions import require_output, spreadsheet_cell
from rec_tag.data.io.table import Table
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import OptionError
from rec_tag.files import replacing
from rec_tag.progress import logger

SUGGEST_COLUMNS = ("suggested", "score")
AUDIT_COLUMNS = ("problem", "detail", *SUGGEST_COLUMNS)
RENAMED = "original_"  # Before the name of a user's column that is one of ours too.
_FORMULA = r"'*[=+\-@\t\r]"


def with_review_columns(rows: pd.DataFrame, ours: Mapping[str, Any]) -> pd.DataFrame:
    """`rows` with these columns at the end, in place of those of an earlier review."""
    rows = without_review_columns(rows).rename(columns={name: RENAMED + name for name in ours})
    return rows.assign(
        **{name: pd.Series(cells).set_axis(rows.index) for name, cells in ours.items()}
    )


def with_empty_labels(rows: pd.DataFrame, target: str) -> pd.DataFrame:
    """`rows` with the column of labels, or each of several, empty and last."""
    names = target_columns(frame_table(rows, "the pool"), target)
    return rows.drop(columns=names, errors="ignore").assign(**dict.fromkeys(names, ""))


def without_review_columns(rows: pd.DataFrame, named: Collection[str] = ()) -> pd.DataFrame:
    """The user's own columns. One of ours stays if an option has `named` it."""
    if not (ours := _review_columns(rows)):
        return rows
    dropped = [name for name in ours if name not in named or RENAMED + name in rows]
    return rows.drop(columns=dropped).rename(columns={RENAMED + name: name for name in ours})


def as_reviewed(
    table: Table, named: Collection[str], options: ReadOptions, needs_labels: bool
) -> Table:
    """A part of a file as its reviewer meant it. Any other file is left as it is."""
    if not _review_columns(table.frame):
        return table
    if needs_labels and options.untagged != "keep":
        table = _without_unfilled(table, options)
    frame = without_review_columns(table.frame, named)
    if locations.data_suffix(table.name) not in locations.JSON_SUFFIXES:
        frame = frame.map(_unescaped).astype(dict(frame.dtypes)).rename(columns=_unescaped)
    return replace(table, frame=frame)


def require_review_output(path: Path, inputs: Iterable[str]) -> None:
    """Refuse, before any work, a path that can't be written or that would lose someone's work."""
    if path.suffix.lower() not in (".csv", ".jsonl"):
        raise OptionError(f"--out {path} should be a file that ends in .csv or .jsonl.")
    require_output(path, inputs)
    if path.exists():
        raise OptionError(f"--out {path} exists, and may hold labels. Choose another name.")


def write_review_file(rows: pd.DataFrame, path: Path) -> None:
    """As JSON Lines, or as CSV in which a spreadsheet runs no cell."""
    if path.suffix.lower() == ".jsonl":
        content = rows.to_json(
            orient="records", lines=True, force_ascii=False, date_format="iso", double_precision=15
        )
    else:
        lines = [rows.columns, *rows.itertuples(index=False)]
        csv.writer(buffer := io.StringIO()).writerows(map(_escaped, line) for line in lines)
        content = buffer.getvalue()
        if not content.isascii():
            content = "\ufeff" + content  # Without it, Excel doesn't read UTF-8.
    with replacing(path) as draft:
        draft.write_text(content, "utf-8", errors="replace", newline="")


def _review_columns(rows: pd.DataFrame) -> tuple[str, ...]:
    """Our columns, if they stand together as we wrote them."""
    names = tuple(rows.columns)
    for ours in (AUDIT_COLUMNS, SUGGEST_COLUMNS):
        if any(names[start : start + len(ours)] == ours for start in range(len(names))):
            return ours
    return ()


def _without_unfilled(table: Table, options: ReadOptions) -> Table:
    """`suggest` puts the labels' columns last. Empty, they don't say that no tag applies."""
    targets = set(map(fold_name, options.target.split(",") if options.target else USUAL_TARGETS))
    last = table.frame.iloc[:, list(table.frame).index("score") + 1 :]
    labels = last.loc[:, [fold_name(name) in targets for name in last]]
    if labels.empty:
        return table
    if (unfilled := replace(table, frame=labels).empty_rows()).any():
        logger.info(f"Left out {unfilled.sum():,} rows of {table.name} that are not filled in.")
    return table.without(unfilled)


def _escaped(cell: Any) -> str:
    if is_nested(cell):
        return json.dumps(cell, ensure_ascii=False, default=_as_json)
    text = cell_text(cell)
    return f"'{text}" if re.match(f"'{_FORMULA}", text) else spreadsheet_cell(text)


def _as_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _unescaped(cell: Any) -> Any:
    return cell[1:] if isinstance(cell, str) and re.match(f"'{_FORMULA}", cell) else cell
