"""Writing predictions as JSON Lines, CSV, Parquet, or the ranks that MIND's leaderboard takes."""

import csv
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rec_tag.data.io.locations import STANDARD_STREAM, data_files, locate
from rec_tag.errors import DataError, OptionError
from rec_tag.files import replacing, require_writable

SUFFIXES = (".jsonl", ".csv", ".parquet", ".txt")


def require_output(path: Path, inputs: Iterable[str | os.PathLike[str]]) -> None:
    """Refuse, before any work, a path that can't be written or that is among the inputs."""
    if str(path) == STANDARD_STREAM:
        return
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise OptionError(f"--out {path} should be a file that ends in {', '.join(SUFFIXES)}.")
    if path.parts[0].endswith(":"):
        raise OptionError("--out takes a local file, not a URL. Write it here, and then copy it.")
    require_writable(path.parent)
    for source in inputs:
        with suppress(DataError):  # The reader will report it.
            if isinstance(found := locate(source), Path) and _overwrites(path.resolve(), found):
                raise OptionError(f"--out {path} would overwrite the input. Choose another name.")


def write_predictions(parts: Iterable[pd.DataFrame], path: Path) -> int:
    """Return how many rows were written. The path `-` is standard output, in JSON Lines."""
    sizes: list[int] = []

    def counted() -> Iterator[pd.DataFrame]:
        for part in parts:
            sizes.append(len(part))
            yield part.astype(object).where(part.notna(), None)

    if str(path) == STANDARD_STREAM:
        _json_lines(counted(), sys.stdout)
        return sum(sizes)
    with replacing(path) as draft:
        if (suffix := path.suffix.lower()) == ".parquet":
            _parquet(counted(), draft)
        else:
            with draft.open("w", encoding="utf-8", newline="") as file:
                {".jsonl": _json_lines, ".csv": _csv, ".txt": _ranks}[suffix](counted(), file)
    return sum(sizes)


def _overwrites(output: Path, source: Path) -> bool:
    # A click log's two tables are found by name, and a folder of classes is read whole.
    folder = (source if source.is_dir() else source.parent).resolve()
    if source.exists() and output.parent == folder and output.stem.lower() in ("events", "items"):
        return True
    inside = source.is_dir() and folder in output.parent.parents
    files = (file for file in data_files(source) if file.exists())
    return output.exists() and (inside or any(output.samefile(str(file)) for file in files))


def _json_lines(parts: Iterable[pd.DataFrame], file: IO[str]) -> None:
    for part in parts:
        for record in part.to_dict("records"):
            file.write(json.dumps(record, ensure_ascii=False) + "\n")
        file.flush()


def _csv(parts: Iterable[pd.DataFrame], file: IO[str]) -> None:
    writer = csv.writer(file)
    for number, part in enumerate(parts):
        if number == 0:
            writer.writerow(part.columns)
        writer.writerows(map(spreadsheet_cell, row) for row in part.itertuples(index=False))


def spreadsheet_cell(value: Any) -> Any:
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False)
    # A spreadsheet would run such text as a formula.
    formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if formula and not value[1:].replace(".", "", 1).isdecimal() else value


def _ranks(parts: Iterable[pd.DataFrame], file: IO[str]) -> None:
    for part in parts:
        for id, scores in zip(part["id"], part["scores"], strict=True):
            ranks = np.argsort(np.argsort(np.negative(scores), kind="stable")) + 1
            file.write(f"{id} [{','.join(map(str, ranks))}]\n")


def _parquet(parts: Iterable[pd.DataFrame], path: Path) -> None:
    with ExitStack() as stack:
        writer = None
        for part in parts:
            if writer is None:
                schema = pa.schema([(name, _arrow_type(cells)) for name, cells in part.items()])
                writer = stack.enter_context(pq.ParquetWriter(path, schema))
            columns = [_arrow_column(part[field.name], field.type) for field in schema]
            writer.write_table(pa.table(columns, schema=schema))
        if writer is None:
            pq.write_table(pa.table({}), path)


def _arrow_type(cells: pd.Series) -> pa.DataType:
    """The first part settles the types, though it may have only nulls and empty lists."""
    values = [cell for cell in cells if cell is not None and cell != ""]
    if str(cells.name).startswith("score"):
        element = pa.float64()
    else:
        whole = values and all(type(cell) is int and abs(cell) < 2**63 for cell in values)
        element = pa.int64() if whole else pa.string()
    return pa.list_(element) if values and isinstance(values[0], list) else element


def _arrow_column(cells: pd.Series, kind: pa.DataType) -> pa.Array:
    if kind == pa.string():
        return pa.array([None if cell is None else str(cell) for cell in cells], kind)
    try:
        return pa.array([None if cell == "" else cell for cell in cells], kind)
    except (pa.ArrowException, OverflowError) as error:
        raise DataError(
            f"The column {cells.name} has both numbers and text, which Parquet can't hold. "
            "Write .jsonl or .csv."
        ) from error
