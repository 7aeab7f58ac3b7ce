"""Flags made from options' dataclasses. Values stay text until `options.configure` checks them."""

import argparse
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NoReturn

from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import OptionError
from rec_tag.options import Option, flag, options_of, shown_value
from rec_tag.registry import entries, lookup
from rec_tag.tasks import TASKS


class Parser(argparse.ArgumentParser):
    """A flag that isn't given is left out of the result, so that the library's default holds."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(argument_default=argparse.SUPPRESS, allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{message}. See `{self.prog} --help`.")

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.dest == "model":  # The registry has better hints than a list of all choices.
            lookup(value)
        super()._check_value(action, value)


def add_model_parsers(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    """A subcommand for each model, with what training it takes. The caller may add more flags."""
    models = parser.add_subparsers(dest="model", required=True, metavar="MODEL", title="models")
    for entry in entries():
        summary = f"{entry.task}: {entry.summary}".replace("%", "%%")
        model = models.add_parser(entry.name, help=summary, description=entry.summary)
        add = model.add_argument
        add("--data", metavar="PATH|NAME", help="what to learn from (default: a generated sample)")
        add("--out", metavar="DIR", help=f"where to save (default: saved_models/{entry.name})")
        add("--seed", metavar="N", type=int, help="the seed of all that is random (default: 0)")
        add("--json", dest="as_json", action="store_true", help="print only the metrics, as JSON")
        add("--force", action="store_true", help="save it even if the live model looks better")
        model.set_defaults(model=entry.name)
        yield model
        add_read_options(model, set(TASKS[entry.task].reading_options) - {"since"})
        add_options(model, f"options of {entry.name}", options_of(entry.recipe))


def default_out(model: str, options: Mapping[str, Any]) -> str:
    """The sample's model gets a folder of its own, since it may not be saved beside a real one."""
    generated = options.keys().isdisjoint(["data", "events", "labels"])
    return f"saved_models/{model}{'-sample' if generated else ''}"


def add_options(parser: argparse.ArgumentParser, title: str, options: Iterable[Option]) -> None:
    group = parser.add_argument_group(title)
    for option in options:
        settings: dict[str, Any] = {"help": option.help.replace("%", "%%")}
        if option.default not in (None, ()):
            settings["help"] += f" (default: {shown_value(option.default)})"
        if option.type is bool:
            settings["action"] = argparse.BooleanOptionalAction
        elif option.choices:
            settings["metavar"] = "|".join(filter(None, map(shown_value, option.choices)))
        else:
            settings["metavar"] = {int: "N", float: "X"}.get(option.type, option.name.upper())
        group.add_argument(flag(option.name), **settings)


def add_read_options(parser: argparse.ArgumentParser, names: Iterable[str] | None = None) -> None:
    options = [
        option for option in options_of(ReadOptions) if names is None or option.name in names
    ]
    add_options(parser, "reading the data", options)


def add_saved_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a saved model; its newest version is used")


def add_report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", metavar="FILE", help="also write a report, as one HTML file")


def add_keep(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--keep",
        metavar="N",
        type=int,
        help="keep only the N newest versions, and one to roll back to",
    )
