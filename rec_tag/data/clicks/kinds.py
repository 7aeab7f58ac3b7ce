"""The kinds of event that a model tells apart, such as views, carts and purchases."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from rec_tag.data.clicks.columns import plain_ids

# The numbers of the kinds. An event whose kind isn't given is a PLAIN click.
PLAIN, DISLIKE, FIRST_NAMED = range(3)
MAX_KINDS = 10  # Further kinds share the last number.


class Kinds(NamedTuple):
    """The values of --clicks and --dislikes."""

    clicks: Sequence[str] = ()
    dislikes: Sequence[str] = ()

    @classmethod
    def remembered(cls, columns: Mapping[str, str]) -> Kinds:
        return cls(*(json.loads(columns.get(key, "[]")) for key in ("--clicks", "--dislikes")))

    @property
    def numbers(self) -> dict[str, int]:
        """By the kind's name, as `folded` spells it."""
        names = enumerate(dict.fromkeys(folded(self.clicks)), FIRST_NAMED)
        numbers = {name: min(number, MAX_KINDS - 1) for number, name in names}
        return numbers | dict.fromkeys(folded(self.dislikes), DISLIKE)

    @property
    def named(self) -> list[int]:
        """The numbers of the kinds of click, if there are several."""
        numbers = sorted(set(self.numbers.values()) - {DISLIKE})
        return numbers if len(numbers) > 1 else []


def folded(kinds: Sequence[str]) -> list[str]:
    return plain_ids(pd.Series(kinds, dtype="str")).str.lower().tolist() if len(kinds) else []
