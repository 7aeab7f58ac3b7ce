"""Which of a user's columns is which."""

from collections.abc import Mapping
from dataclasses import dataclass

from rec_tag.data.io.tables import Table, read_table
from rec_tag.data.read_options import ReadOptions, Source
from rec_tag.errors import DataError, OptionError
from rec_tag.options import suggest

# Each of our columns, and the other names that it usually has.
EVENT_COLUMNS = {
    "user": ("user_id",),
    "item": ("item_id",),
    "time": ("timestamp",),
    "clicked": ("click",),
    "impression": ("impression_id",),
}
ITEM_COLUMNS = {
    "item": ("item_id", "id"),
    "title": (),
    "category": (),
    "subcategory": (),
    "abstract": (),
    "published": ("published_at",),
    "expires": ("expires_at",),
}
REQUIRED = ("user", "item", "time", "title")


@dataclass(frozen=True)
class ColumnNames:
    """What `--columns` says and, behind that, what the trained model remembers.

    `items.item` names the id in the table of items, where the events call it something else.
    """

    given: Mapping[str, str]
    remembered: Mapping[str, str]

    @classmethod
    def of(cls, read_options: ReadOptions, remembered: Mapping[str, str]) -> "ColumnNames":
        given = read_options.columns or {}
        if isinstance(given, str):
            pairs = [part.partition("=") for part in given.split(",") if part.strip()]
            if not all(equals for _, equals, _ in pairs):
                raise OptionError(f"Can't read --columns {given}. Write it as user=uid,time=ts.")
            given = {ours.strip().lower(): theirs.strip() for ours, _, theirs in pairs}
        known = {*EVENT_COLUMNS, *ITEM_COLUMNS, "items.item"}
        for ours in given.keys() - known:
            raise OptionError(f"--columns has no name {ours!r}. {suggest(ours, known)}")
        return cls(given, remembered)

    @property
    def merged(self) -> dict[str, str]:
        return {**self.remembered, **self.given}

    def read(self, source: Source, kind: str, encoding: str) -> tuple[Table, dict[str, str]]:
        """The table of `kind` events or items, and the real name of each column that it has."""
        usual = EVENT_COLUMNS if kind == "events" else ITEM_COLUMNS
        names = {ours: self._names(kind, ours, others) for ours, others in usual.items()}
        expected = [name for choices in names.values() for name in choices]
        table = read_table(source, expected=expected, encoding=encoding, name=f"the {kind} table")
        found = {ours: real for ours, choices in names.items() if (real := table.find(*choices))}
        for ours in usual:
            if ours not in found and (ours in REQUIRED or self.given.get(ours)):
                key = "items.item" if (kind, ours) == ("items", "item") else ours
                raise DataError(
                    f"{table.name} has no column {self.given.get(ours) or ours!r}, only "
                    f"{', '.join(table.frame.columns)}. Name it with --columns {key}=NAME."
                )
        return table, found

    def _names(self, kind: str, ours: str, others: tuple[str, ...]) -> list[str]:
        # The id is in both tables, and its name may have been meant for just one of them.
        if ours in self.given and ours != "item":
            return [self.given[ours]] if self.given[ours] else []
        chosen = (self.merged.get(f"{kind}.{ours}"), self.merged.get(ours))
        return [*filter(None, chosen), ours, *others]
