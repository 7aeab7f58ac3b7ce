"""Options as dataclass fields: one declaration gives the flag, its help and its checks."""

import dataclasses
import difflib
import inspect
import os
import textwrap
import typing
from abc import ABCMeta
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from rec_tag.errors import OptionError

SearchRange = tuple[float, ...] | list[Any]


def option[T](default: T, help: str, *, search: SearchRange = (), **bounds: float) -> T:
    """Declare an option of a model. It becomes a keyword of `fit` and a flag of `rec-tag train`.

    Args:
        default: The value that the option has unless it is given.
        help: What the option does, as `--help` shows it.
        search: What `tune` tries: the lowest and highest number as a tuple, or a list of values.
        **bounds: Limits on the value, in pydantic's terms: `ge`, `gt`, `le`, `lt`, `min_length`.

    Returns:
        A dataclass field. Values are converted to the field's annotated type.

    Example:
        >>> units: int = rec_tag.option(64, "the size of the hidden layer", search=(16, 256), ge=1)
    """
    return dataclasses.field(
        default=default, metadata={"description": help, "search": search, **bounds}
    )


class WithPresets(ABCMeta):
    """The type of a class whose `presets` change its defaults. An option that is given wins.

    Only the call knows which options were given, and which merely have their default.
    """

    def __call__(cls: Any, **options: Any) -> Any:
        preset = options.get("preset", getattr(cls, "preset", None))
        return super().__call__(**{**cls.presets.get(preset, {}), **options})

    @property
    def __signature__(cls: Any) -> inspect.Signature:
        """That of the options, which `help` and notebooks show."""
        signature = inspect.signature(cls.__init__)
        return signature.replace(parameters=[*signature.parameters.values()][1:])


@dataclasses.dataclass(frozen=True)
class Option:
    """One field of a class of options, as the command line and the manual show it."""

    name: str
    type: Any
    default: Any
    help: str
    choices: tuple[Any, ...]
    search: SearchRange


def options_of(config: type) -> list[Option]:
    """A subclass may restate a field just to change its default; help and bounds carry over."""
    hints = typing.get_type_hints(config, include_extras=True)
    return [
        Option(
            field.name,
            hint := hints[field.name],
            field.default,
            describe(config, field.name),
            typing.get_args(hint) if typing.get_origin(hint) is typing.Literal else (),
            _metadata(config, field.name).get("search", ()),
        )
        for field in dataclasses.fields(config)
    ]


def configure[T](config: type[T], values: Mapping[str, Any], owner: str) -> T:
    """Make `config` from values as Python or the command line gives them, or say what is wrong."""
    known = {option.name: option for option in options_of(config)}
    checked = {}
    for name, value in values.items():
        if name not in known:
            raise OptionError(f"{owner} has no option {name!r}. {suggest(name, known)}")
        checked[name] = _checked(known[name], value, _metadata(config, name))
    return config(**checked)


def require_seed(seed: int) -> None:
    if not isinstance(seed, Integral) or seed < 0:
        raise OptionError(f"--seed can't be {seed!r}. It should be a whole number, 0 or more.")


def flag(name: str) -> str:
    """An option's name on the command line."""
    return "--" + name.replace("_", "-")


def shown_value(value: Any) -> str:
    """An option's value on the command line, or on and off for a flag."""
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple | list):
        return ",".join(map(str, value))
    return "" if value is None else str(value)


def suggest(wrong: str, names: Iterable[str]) -> str:
    """A sentence that offers the closest of `names`, or else lists them all."""
    names = sorted(names)
    close = difflib.get_close_matches(wrong, names, n=1, cutoff=0.75)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(names)}."


def describe(config: type, name: str) -> str:
    """An option's help."""
    return _metadata(config, name).get("description", "")


def docstring_entry(name: str, help: str) -> str:
    """An option as a docstring lists it."""
    text = f"{name}: {help}." if help else name
    return textwrap.fill(text, width=88, initial_indent=" " * 4, subsequent_indent=" " * 8)


def _metadata(config: type, name: str) -> Mapping[str, Any]:
    declared = (vars(base).get("__dataclass_fields__", {}).get(name) for base in config.__mro__)
    return next((field.metadata for field in declared if field and field.metadata), {})


def _checked(option: Option, value: Any, metadata: Mapping[str, Any]) -> Any:
    is_list = typing.get_origin(option.type) is tuple
    if is_list and isinstance(value, str | Integral):
        value = [part.strip() for part in str(value).split(",") if part.strip()]
    elif is_list and isinstance(value, list | tuple | os.PathLike):
        value = [*map(_plain, [value] if isinstance(value, os.PathLike) else value)]
    value = _plain(value)
    bounds = {name: bound for name, bound in metadata.items() if name != "search"}
    rule: Any = typing.Annotated[option.type, Field(**bounds)]
    # A DataFrame's columns are often numbered, so `target=1` names the column "1".
    settings = ConfigDict(
        allow_inf_nan=False, arbitrary_types_allowed=True, coerce_numbers_to_str=True
    )
    try:
        return TypeAdapter(rule, config=settings).validate_python(value)
    except ValidationError as error:
        reason = error.errors()[0]["msg"].replace("Input", "It")
        raise OptionError(f"{flag(option.name)} can't be {value!r}. {reason}.") from None


def _plain(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value
