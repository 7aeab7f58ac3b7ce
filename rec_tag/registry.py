"""Models by name."""

import dataclasses
import inspect
import uuid
from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import Any, Literal, TypeVar, get_args

from rec_tag.contracts import Recipe
from rec_tag.errors import OptionError
from rec_tag.options import configure, suggest

TaskName = Literal["click", "tagging", "classification"]
RecipeType = TypeVar("RecipeType", bound=type[Recipe])


@dataclasses.dataclass(frozen=True)
class Entry:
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

    def configure(self, options: Mapping[str, Any]) -> Recipe:
        return configure(self.recipe, options, self.name)


_entries: dict[str, Entry] = {}


def register(name: str, *, task: TaskName) -> Callable[[RecipeType], RecipeType]:
    """Make a Recipe known by `name`. Running it again, as a notebook does, replaces the first."""
    if task not in get_args(TaskName):
        raise OptionError(f"There is no task {task!r}. {suggest(task, get_args(TaskName))}")
    if name in _entries and _entries[name].built_in:
        raise OptionError(f"{name!r} is a built-in model. Register yours under another name.")

    def add(recipe: RecipeType) -> RecipeType:
        if not (isinstance(recipe, type) and issubclass(recipe, Recipe)):
            raise OptionError(
                f"Can't register {name!r}: a model is a subclass of rec_tag.Recipe, usually "
                "through rec_tag.ClickNet, rec_tag.TaggingNet or rec_tag.ClassificationNet."
            )
        if "__dataclass_fields__" not in vars(recipe):
            dataclasses.dataclass(frozen=True, kw_only=True)(recipe)
        _entries[name] = Entry(name, task, recipe)
        return recipe

    return add


def lookup(name: str) -> Entry:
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


def parse_spec(spec: str) -> tuple[str, dict[str, str]]:
    """`rnn:cell=gru:units=64`, or with commas, as a name and its options."""
    name, _, rest = spec.partition(":")
    options: dict[str, str] = {}
    for part in filter(None, rest.replace(":", ",").split(",")):
        key, equals, value = part.partition("=")
        if equals:
            options[key.strip().replace("-", "_")] = value
        elif options:  # A list goes on: widths=2,4,8.
            options[next(reversed(options))] += f",{part}"
        else:
            raise OptionError(f"Can't read {spec!r}. Write options as in rnn:cell=gru,units=64.")
    return name, options
