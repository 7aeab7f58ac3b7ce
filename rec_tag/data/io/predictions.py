"""Writing predictions as JSON Lines, CSV, or the ranks that MIND's leaderboard takes."""

import csv
import json
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from rec_tag.errors import OptionError
from rec_tag.files import replacing, require_writable


def require_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before any work, a path that can't be written or that is among the inputs."""
    if path.suffix.lower() not in _WRITERS or path.is_dir():
        raise OptionError(f"--out {path} should be a file that ends in {', '.join(_WRITERS)}.")
    require_writable(path.parent)
    for source in filter(Path.exists, map(Path.expanduser, inputs)):
        # A click log's two tables are found by name, and a folder of classes is read whole.
        folder, output = (source if source.is_dir() else source.parent).resolve(), path.resolve()
        table = output.parent == folder and output.stem.lower() in ("events", "items")
        inside = source.is_dir() and folder in output.parent.parents
        if table or (path.exists() and (inside or path.samefile(source))):
            raise OptionError(f"--out {path} would overwrite the input. Choose another name.")


def write_predictions(parts: Iterable[pd.DataFrame], path: Path) -> int:
    """Return how many rows were written."""
    suffix, rows = path.suffix.lower(), 0
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        for number, part in enumerate(parts):
            if suffix == ".csv" and number == 0:
                csv.writer(file).writerow(part.columns)
            _WRITERS[suffix](part, file)
            rows += len(part)
    return rows


def _json_lines(predictions: pd.DataFrame, file: IO[str]) -> None:
    for record in predictions.to_dict("records"):
        file.write(json.dumps(record, ensure_ascii=False) + "\n")


def _csv(predictions: pd.DataFrame, file: IO[str]) -> None:
    csv.writer(file).writerows(map(_cell, row) for row in predictions.itertuples(index=False))


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False)
    # A spreadsheet would run such text as a formula.
    formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if formula and not value[1:].replace(".", "", 1).isdecimal() else value


def _leaderboard(predictions: pd.DataFrame, file: IO[str]) -> None:
    for id, scores in zip(predictions["id"], predictions["scores"], strict=True):
        ranks = np.argsort(np.argsort(np.negative(scores), kind="stable")) + 1
        file.write(f"{id} [{','.join(map(str, ranks))}]\n")


_WRITERS = {".jsonl": _json_lines, ".csv": _csv, ".txt": _leaderboard}
