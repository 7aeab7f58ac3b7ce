"""List the models."""

import argparse
from collections import defaultdict
from itertools import groupby

from rec_tag.options import flag, options_of, shown_value
from rec_tag.registry import Entry, entries


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--options", action="store_true", help="list their options, as Markdown")
    parser.epilog = "`rec-tag train MODEL --help` lists one model's options."


def run(options: bool = False) -> None:
    width = max(len(entry.name) for entry in entries())
    if options:
        print("# Options\n\nAs `rec-tag models --options` prints them.")
    for task, models in groupby(entries(), key=lambda entry: entry.task):
        if options:
            print(f"\n## {task.capitalize()} models\n", *_option_table(list(models)), sep="\n")
        else:
            print(task, *(f"  {entry.name:{width}}  {entry.summary}" for entry in models), sep="\n")


def _option_table(models: list[Entry]) -> list[str]:
    """An option that several models share gets one row."""
    rows: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for entry in models:
        for option in options_of(entry.recipe):
            choices = f" ({', '.join(filter(None, option.choices))})" if option.choices else ""
            default = shown_value(option.default) or "unset"
            rows[option.name, option.help + choices][default].append(entry.name)

    lines = ["| Option | Meaning | Default |", "|---|---|---|"]
    for (name, meaning), defaults in sorted(rows.items()):
        cells = (
            f"`{default}` for {'all' if len(names) == len(models) else ', '.join(names)}"
            for default, names in defaults.items()
        )
        lines.append(f"| `{flag(name)}` | {meaning} | {'; '.join(cells)} |")
    return lines
