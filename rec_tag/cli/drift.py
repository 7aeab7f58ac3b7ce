"""Compare new texts with those that a model was validated on."""

import argparse
import json
from typing import Any

from rec_tag import api
from rec_tag.cli.arguments import add_read_options, add_saved_model
from rec_tag.data.read_options import FILE_OPTIONS
from rec_tag.errors import RequirementError

_CHANGES = {
    "confidence": "the model is less sure",
    "unknown_words": "more words are unknown",
    "label_shares": "the labels' shares have moved",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_saved_model(parser)
    parser.add_argument("--data", metavar="PATH", required=True, help="texts, which need no labels")
    parser.add_argument("--json", dest="as_json", action="store_true", help="print a JSON object")
    add_read_options(parser, ("text", *FILE_OPTIONS))


def run(folder: str, data: str, as_json: bool = False, **read_options: Any) -> None:
    found = api.load(folder).drift(data, **read_options)
    print(json.dumps(found) if as_json else _table(found))
    if found["drifted"]:
        changes = ", and ".join(_CHANGES[name] for name in found["changed"])
        raise RequirementError(
            f"The texts have drifted: {changes}. "
            "Label some of them, which `rec-tag suggest` can pick, and train again."
        )
    if not as_json:
        print("\nThe texts have not drifted.")


def _table(found: dict[str, Any]) -> str:
    metric = "accuracy" if "estimated_accuracy" in found else "precision"
    rows = [(f"estimated {metric}", found[f"validation_{metric}"], found[f"estimated_{metric}"])]
    for name in ("confidence", "unknown_words"):
        rows.append((name.replace("_", " "), found[name]["validation"], found[name]["now"]))
    for each in found["label_shares"]["largest"]:
        rows.append((f"share of {each['label'] or 'no label'}", each["validation"], each["now"]))
    width, title = max(len(name) for name, _, _ in rows), f"{found['rows']:,} texts"
    lines = (
        f"{name:{width}}  {before:10.3f}  {'-' if now is None else f'{now:.3f}':>5}"
        for name, before, now in rows
    )
    return "\n".join([f"{title:{width}}  validation    now", *lines])
