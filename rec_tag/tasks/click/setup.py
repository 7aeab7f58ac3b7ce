"""What a model's training data was like, as far as its graph depends on that."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self, get_args

from rec_tag.data.clicks.attributes import Attribute, remembered_attributes
from rec_tag.data.clicks.kinds import Kinds
from rec_tag.data.read_options import Seen

SEEN: tuple[Seen, ...] = get_args(Seen)  # The graph has their numbers.
EXCLUDE, INCLUDE, ONLY = range(len(SEEN))


@dataclass(frozen=True)
class Setup:
    title_dimensions: int  # An item's vector starts with its title's. It is 0 with no titles.
    kinds: Kinds
    attributes: tuple[Attribute, ...]
    seen: Seen

    @classmethod
    def of(cls, columns: Mapping[str, str], title_dimensions: int) -> Self:
        """`columns` are those of the training log, which a saved model remembers."""
        seen = SEEN[SEEN.index(columns.get("--seen", "exclude").strip('"'))]
        return cls(
            title_dimensions, Kinds.remembered(columns), remembered_attributes(columns), seen
        )
