"""Models by name."""

import dataclasses
import inspect
import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from typing import Any, Literal, dataclass_transform, get_args

from rec_tag.contracts import Recipe
from rec_tag.errors import OptionError
from rec_tag.options import configure, describe, docstring_entry, suggest

TaskName = Literal["click", "tagging", "classification"]
type ModelChoice = str | Recipe | type[Recipe]

# A comma starts the next member, unless a number or another option of the same member follows.
_BETWEEN_MEMBERS = re.compile(r",(?![\d.]+(?:[,:]|$)|[\w-]+=)")


@dataclasses.dataclass(frozen=True)
class Entry:
    """A registered model."""

    name: str
    task: TaskName
    recipe: type[Recipe]
    _registration: str = dataclasses.field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def built_in(self) -> bool:
        return self.recipe.__module__.startswith("rec_tag.models.")

    @property
    def revision(self) -> str:
        """Differs whenever the model's code may."""
        return version("rec_tag") if self.built_in else self._registration

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.recipe) or "").partition("\n")[0]

    @property
    def option_names(self) -> set[str]:
        return {field.name for field in dataclasses.fields(self.recipe)}

    def configure(self, options: Mapping[str, Any]) -> Recipe:
        return configure(self.recipe, options, self.name)


_entries: dict[str, Entry] = {}


@dataclass_transform(frozen_default=True, kw_only_default=True)
def register[R: type[Recipe]](name: str, *, task: TaskName) -> Callable[[R], R]:
    """Make a class decorator that gives a model a name, and makes its fields its options.

    Registering a name again, as a notebook's cell does when it is rerun, replaces the first.

    Args:
        name: The name that `fit`, `compare` and `build` will take.
        task: "click", "tagging" or "classification".

    Returns:
        A decorator for a subclass of `Recipe`. It makes the class a frozen dataclass.

    Raises:
        OptionError: The task is unknown, the name is a built-in model's, or the class is not a
            `Recipe`.

    Example:
        >>> @rec_tag.register("small_cnn", task="classification")
        ... class SmallCnn(rec_tag.models.KimCnn):
        ...     filters: int = 16
    """
    if task not in get_args(TaskName):
        raise OptionError(f"There is no task {task!r}. {suggest(task, get_args(TaskName))}")
    if name in _entries and _entries[name].built_in:
        raise OptionError(f"{name!r} is a built-in model. Register yours under another name.")

    def add(recipe: R) -> R:
        if not (isinstance(recipe, type) and issubclass(recipe, Recipe)):
            raise OptionError(
                f"Can't register {name!r}: a model is a subclass of rec_tag.Recipe, usually "
                "through rec_tag.ClickNet, rec_tag.TaggingNet or rec_tag.ClassificationNet."
            )
        if "__dataclass_fields__" not in vars(recipe):
            dataclasses.dataclass(frozen=True, kw_only=True)(recipe)
        _list_options(recipe)
        _entries[name] = Entry(name, task, recipe)
        return recipe

    return add


def _list_options(recipe: type[Recipe]) -> None:
    """End the class's docstring with its options, so that `help()` shows the inherited ones too."""
    described = (inspect.getdoc(recipe) or "").partition("\n\nOptions:\n")[0]
    options = (
        (field.name, describe(recipe, field.name), field.default)
        for field in dataclasses.fields(recipe)
    )
    lines = (docstring_entry(f"{name}={default!r}", help) for name, help, default in options)
    recipe.__doc__ = "\n".join([described, "", "Options:", *lines])


def lookup(name: str) -> Entry:
    """The model of that name, or an error that suggests one."""
    if name in _entries:
        return _entries[name]
    if name in ("lstm", "gru"):
        raise OptionError(
            f"There is no model {name!r}. For clicks use `rnn --cell {name}`; "
            "to classify text use `text_lstm`."
        )
    raise OptionError(f"There is no model {name!r}. {suggest(name, _entries)}")


def entries() -> list[Entry]:
    """All models, by task and then by name."""
    return sorted(_entries.values(), key=lambda e: (get_args(TaskName).index(e.task), e.name))


def resolve(model: ModelChoice) -> tuple[Entry, dict[str, Any]]:
    """The entry of a name, a Recipe class or a Recipe, and the options that a Recipe sets."""
    if isinstance(model, str):
        return lookup(model), {}
    kind = model if isinstance(model, type) else type(model)
    entry = next((entry for entry in _entries.values() if entry.recipe is kind), None)
    if entry is None:
        raise OptionError(
            f"{kind.__name__} is not a registered model. Give a model's name, a class from "
            "rec_tag.models, or a class of your own under @rec_tag.register."
        )
    if model is kind:
        return entry, {}
    defaults = {field.name: field.default for field in dataclasses.fields(entry.recipe)}
    defaults |= model.presets.get(getattr(model, "preset", ""), {})
    return entry, {
        name: value for name in defaults if (value := getattr(model, name)) != defaults[name]
    }


def parse_spec(spec: str) -> tuple[str, dict[str, str]]:
    """`rnn:cell=gru:units=64`, or with commas, as a name and its options.

    After an ensemble's `members`, an option that the ensemble lacks is the latest member's, as in
    `stack:members=svm:cost=2,kim_cnn:folds=3`.
    """
    name, _, rest = spec.partition(":")
    options: dict[str, str] = {}
    latest = ""
    for part in filter(None, rest.replace(":", ",").split(",")):
        key, equals, value = part.partition("=")
        key = key.strip().replace("-", "_")
        if equals and latest == "members" and key not in lookup(name).option_names:
            options[latest] += f":{part}"
        elif equals:
            latest, options[key] = key, value
        elif latest:  # A list goes on: widths=2,4,8.
            options[latest] += f",{part}"
        else:
            raise OptionError(f"Can't read {spec!r}. Write options as in rnn:cell=gru,units=64.")
    return name, options


def spec_of(name: str, options: Mapping[str, Any]) -> str:
    """The inverse of `parse_spec`."""
    texts = {
        key: ",".join(map(str, value)) if isinstance(value, list | tuple) else value
        for key, value in options.items()
    }
    return ":".join([name, *(f"{key}={text}" for key, text in texts.items())])


def split_specs(members: Sequence[str]) -> list[str]:
    """One spec for each member of an ensemble, wherever the commas between them were split."""
    return _BETWEEN_MEMBERS.split(",".join(members))


def with_member_options(recipe: Recipe, shared: Mapping[str, Any]) -> tuple[Recipe, set[str]]:
    """Pass `shared` options on to an ensemble's `members`, and say which of them were taken.

    A member's own options win, and those that the ensemble has itself stay with it.
    """
    specs, taken = [], set()
    for spec in split_specs(members) if (members := getattr(recipe, "members", ())) else ():
        name, own = parse_spec(spec)
        has = (lookup(name).option_names - vars(recipe).keys()) & shared.keys()
        specs.append(spec_of(name, {key: shared[key] for key in sorted(has)} | own))
        taken |= has
    changes: dict[str, Any] = {"members": tuple(specs)} if taken else {}
    return dataclasses.replace(recipe, **changes), taken
