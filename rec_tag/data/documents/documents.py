"""Texts with their tags or classes, as the tagging and classification tasks take them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import numpy.typing as npt
import pandas as pd

_BREAKS_TO_SPACES = str.maketrans("\r\n", "  ")


@dataclass(frozen=True)
class Schema:
    """Which columns were read, and how. A saved model remembers it."""

    text: tuple[str, ...]
    target: str | None = None
    id: str | None = None
    tag_separator: str | None = None
    inside_tags: str = ""  # Separators found within the trained tags, so never to be split on.
    untagged: str = "skip"  # "keep" if a row with no label is an example of having none.
    positions: tuple[str, ...] = ()  # The label of each 0/1 column, or position in a 0/1 list.
    features: tuple[str, ...] = ()  # Other columns, for a Scorer that reads them beside the text.
    skips_quotes: bool = False  # Whether cleaning takes out the quoted replies of a mail.
    named_labels: bool = False  # Its labels are names, so a file's names for numbers apply.

    @classmethod
    def from_metadata(cls, metadata: dict[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`, also after a trip through JSON."""
        lists = {key: tuple(value) for key, value in metadata.items() if isinstance(value, list)}
        return cls(**{**metadata, **lists})


@dataclass(frozen=True, eq=False)
class Documents:
    ids: np.ndarray  # [rows]: the id column as typed, or row numbers from 0
    texts: pd.DataFrame  # One str column for each of `schema.text`, title first.
    labels: list[tuple[str, ...]] | None  # A class is a 1-tuple. None if there is no such column.
    schema: Schema
    source: str
    label_table: pd.DataFrame | None = None  # From --labels: str label, name and description.
    features: Mapping[str, np.ndarray] = field(default_factory=dict)  # [rows] str by column.
    # These two only decide which rows validate, so a saved model knows nothing of them.
    groups: np.ndarray | None = None  # [rows] str from --group, "" where a cell is empty.
    times: np.ndarray | None = None  # [rows] seconds from --time-column, NaN where it is empty.
    rows: np.ndarray | None = None  # [rows]: each one's position in the table that was read.

    def __len__(self) -> int:
        return len(self.texts)

    def is_labelled(self) -> np.ndarray:
        """[rows] mask of those that can be scored. A row with no tag is one, unless skipped."""
        has_labels = np.array([bool(row) for row in self.labels or [()] * len(self)], bool)
        return has_labels | (self.schema.untagged == "keep" and has_labels.any())

    def take(self, rows: npt.ArrayLike | slice) -> Self:
        """The rows at these positions, in a slice, or under a mask."""
        chosen = rows if isinstance(rows, slice) else np.asarray(rows)
        if isinstance(chosen, slice):
            chosen = np.arange(*chosen.indices(len(self)))
        chosen = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(int)
        return replace(
            self,
            ids=self.ids[chosen],
            texts=self.texts.iloc[chosen].reset_index(drop=True),
            labels=None if self.labels is None else [self.labels[row] for row in chosen],
            features={name: cells[chosen] for name, cells in self.features.items()},
            groups=None if self.groups is None else self.groups[chosen],
            times=None if self.times is None else self.times[chosen],
            rows=None if self.rows is None else self.rows[chosen],
        )

    def concat(self, other: Documents) -> Self:
        """These rows and then the other's, under this schema. Times and positions are dropped."""
        their_groups = np.full(len(other), "", object) if other.groups is None else other.groups
        theirs = other.texts.set_axis(self.texts.columns, axis=1)
        return replace(
            self,
            ids=np.concat([self.ids, other.ids]),
            texts=pd.concat([self.texts, theirs], ignore_index=True),
            labels=None
            if self.labels is None or other.labels is None
            else self.labels + other.labels,
            features={
                name: np.concat([cells, other.features[name]])
                for name, cells in self.features.items()
            },
            groups=None if self.groups is None else np.concat([self.groups, their_groups]),
            times=None,
            rows=None,
        )

    def joined(self) -> list[str]:
        """Each row as `serving_default` takes it: the title on the first line, the rest below."""
        return join_columns([column.tolist() for _, column in self.texts.items()])


def join_columns(columns: list[list[str]]) -> list[str]:
    if len(columns) == 1:
        return columns[0]
    rows = zip(*columns, strict=True)
    return ["\n".join([title.translate(_BREAKS_TO_SPACES), *rest]) for title, *rest in rows]
