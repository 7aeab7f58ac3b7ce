"""A request's arguments: checked, and spelled as the signatures take them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from rec_tag import ops
from rec_tag.data.clicks.attributes import CATEGORY, Attribute
from rec_tag.data.clicks.columns import plain_ids
from rec_tag.data.clicks.history import SEPARATOR
from rec_tag.data.clicks.ragged import PAD
from rec_tag.data.io.cells import cell_text, fold_name
from rec_tag.data.io.column_types import VALUE_SEPARATOR, parse_numbers
from rec_tag.errors import OptionError
from rec_tag.lazy import tf
from rec_tag.options import suggest
from rec_tag.progress import logger
from rec_tag.tasks.click.catalogue.attributes import slots_of, value_keys
from rec_tag.tasks.click.recipe import ClickService, setup_of
from rec_tag.tasks.click.retrieval.conditions import MAX_CONDITIONS, MAX_VALUES, RANGE
from rec_tag.tasks.click.setup import SEEN

type Where = Mapping[str, Any]


@dataclass(frozen=True)
class Query:
    """What is asked for every user of a call."""

    top_k: int
    at: float | None = None  # Epoch seconds; None is now.
    max_age: float = 0.0  # Seconds; 0 is no limit.
    exclude: Sequence[str] = ()
    seen: str = ""  # Empty for what the model was trained for.
    where: str = ""  # As `retrieval.conditions` reads it, and so is
    max_per: str = ""
    category: str = ""  # Only for a model of format 2, which has no attributes.


def takes_queries(service: ClickService) -> bool:
    """Models of formats 1 and 2 know no attributes, repeats or kinds of event."""
    return "recommend_query" in service.signatures


def read_rules(
    service: ClickService,
    seen: str | None = None,
    where: Where | None = None,
    max_per: Mapping[str, int] | None = None,
    category: Any = None,
) -> dict[str, Any]:
    """Those fields of a Query, from the arguments of `ClickModel.recommend`."""
    if seen is not None and seen not in SEEN:
        raise OptionError(f"--seen can't be {seen!r}. Choose from: {', '.join(SEEN)}.")
    if not takes_queries(service):
        if where or max_per or seen not in (None, "exclude") or pd.api.types.is_list_like(category):
            raise OptionError(
                "This model was saved by an earlier release. Retrain it to use --seen, --where or "
                "--max-per."
            )
        return {"category": "" if category is None else str(category)}
    conditions = [_condition(service, *pair) for pair in _named(service, where, "where")]
    if category is not None and category != "":
        has_any = CATEGORY in dict(setup_of(service).attributes)
        if not has_any:
            logger.warning("The model's items have no categories.")
        attribute = Attribute(CATEGORY, "category")
        conditions.append(_condition(service, attribute, category) if has_any else CATEGORY)
    limits = [_limit(*pair) for pair in _named(service, max_per, "max_per")]
    if max(len(conditions), len(limits)) > MAX_CONDITIONS:
        raise OptionError(f"A request may name {MAX_CONDITIONS} attributes.")
    return {
        "seen": seen or "",
        "where": SEPARATOR.join(conditions),
        "max_per": SEPARATOR.join(limits),
    }


def as_ids(given: Iterable[object], what: str) -> list[str]:
    """Ids as the readers spell them, whether they come as text or as numbers."""
    if not pd.api.types.is_list_like(given):
        raise OptionError(f"{what} is a list of item ids, not {given!r}.")
    ids = [str(id).strip() for id in given]
    needs_more = any(id.endswith("0") and "." in id for id in ids)
    return plain_ids(pd.Series(ids, dtype="str")).tolist() if needs_more else ids


def _named(service: ClickService, given: Any, argument: str) -> list[tuple[Attribute, Any]]:
    if given is None:
        return []
    if not isinstance(given, Mapping):
        raise OptionError(f"{argument} maps attributes to values, as in {{'brand': 2}}.")
    attributes = {each.name: each for each in setup_of(service).attributes}
    for name in given:
        if fold_name(str(name)) not in attributes:
            hint = suggest(str(name), attributes) if attributes else "It has none."
            raise OptionError(f"The model has no attribute {name!r}. {hint}")
    return [(attributes[fold_name(str(name))], value) for name, value in given.items()]


def _condition(service: ClickService, attribute: Attribute, wanted: Any) -> str:
    is_list = pd.api.types.is_list_like(wanted) and not isinstance(wanted, Mapping)
    values = [*wanted] if is_list else [wanted]
    if attribute.is_number:
        texts = [_range(attribute, value) for value in values]
    else:
        texts = [
            part for value in values for part in _text(attribute, value).split(VALUE_SEPARATOR)
        ]
        _warn_of_unknown_values(service, attribute, texts)
    if len(texts) > MAX_VALUES:
        raise OptionError(
            f"A condition may have {MAX_VALUES:,} values, and {attribute.name} has more."
        )
    return f"{attribute.name}={VALUE_SEPARATOR.join(texts)}"


def _text(attribute: Attribute, value: Any) -> str:
    if not isinstance(value, str | Real | np.bool_):
        raise OptionError(
            f"The attribute {attribute.name} holds names, not numbers, so it can't be {value!r}. "
            "Give a name, or a list of them."
        )
    return " ".join(cell_text(value).split())


def _range(attribute: Attribute, value: Any) -> str:
    """From a number, a flag, a mapping with `min` and `max`, or a text such as 5..20."""
    ends = [value, value]
    if isinstance(value, Mapping) and value and value.keys() <= {"min", "max"}:
        ends = [value.get("min"), value.get("max")]
    elif isinstance(value, str) and RANGE in value:
        ends = [end.strip() or None for end in value.split(RANGE, 1)]
    elif value is None:
        ends = [np.nan, np.nan]
    numbers = [end if end is None else _number(attribute, end) for end in ends]
    if None not in numbers and numbers[0] > numbers[1]:  # type: ignore[operator]
        raise OptionError(f"The range of {attribute.name}, {value!r}, ends before it starts.")
    return RANGE.join("" if end is None else repr(end) for end in numbers)


def _number(attribute: Attribute, value: Any) -> float:
    is_flag = isinstance(value, bool | np.bool_) or str(value).lower() in ("true", "false")
    if isinstance(value, str):
        [number] = parse_numbers(pd.Series([value], dtype="str"))
    else:
        number = value if isinstance(value, Real | np.bool_) else np.nan
    if number != number or (is_flag and attribute.type != "flag"):
        forms = (
            "True or False" if attribute.type == "flag" else "a number, or a range such as 5..20"
        )
        raise OptionError(f"The attribute {attribute.name} can't be {value!r}. Give {forms}.")
    return float(np.clip(float(number), -1e99, 1e99))


def _limit(attribute: Attribute, count: Any) -> str:
    if (
        isinstance(count, bool)
        or not isinstance(count, Integral | str)
        or not str(count).isdecimal()
        or not int(count)
    ):
        raise OptionError(
            f"--max-per {attribute.name} can't be {count!r}. It should be at least 1."
        )
    return f"{attribute.name}={int(count)}"


def _warn_of_unknown_values(service: ClickService, attribute: Attribute, values: list[str]) -> None:
    slot = slots_of(setup_of(service).attributes)[attribute]
    keys = value_keys(slot, tf.constant(values, tf.string))
    with service.lock:
        found = ops.find_hashes(service.state["value_keys"], keys).numpy()
    if unknown := [value[:60] for value, place in zip(values, found, strict=True) if place == PAD]:
        rare = (
            "" if attribute.name == CATEGORY else ", or only one has, and such a value isn't kept"
        )
        logger.warning(
            f"No item has the {attribute.name} {' or '.join(map(repr, unknown[:5]))}{rare}."
        )
