"""The linear models that `classifier` adds up. A new one is a file here, and a line below."""

from collections.abc import Callable, Iterable

from rec_tag.models.classification.classifier.features import Inputs
from rec_tag.models.classification.classifier.member import Member
from rec_tag.models.classification.classifier.members import (
    characters,
    class_names,
    kernel_ridge,
    prefixes,
    words,
)

MEMBERS: list[Callable[[Inputs], Iterable[Member]]] = [
    words.members,
    characters.members,
    prefixes.members,
    kernel_ridge.members,
    class_names.members,
]
