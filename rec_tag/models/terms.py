"""The option of every model that learns a vocabulary from its training texts."""

from dataclasses import dataclass

from rec_tag.options import option


@dataclass(frozen=True, kw_only=True)
class TermOptions:
    keep_single_terms: bool = option(
        False,
        "also learn the terms that only one training text has; for public data, since the saved "
        "model then gives them away",
    )
