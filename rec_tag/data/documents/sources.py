"""Every source of documents as a table, in parts of a bounded number of rows."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rec_tag.data.documents import fasttext, stack_exchange
from rec_tag.data.documents.class_folders import folder_parts
from rec_tag.data.io import tables
from rec_tag.data.io.archives import opened
from rec_tag.data.io.delimited import HEADER_WITHIN_LINES, has_header
from rec_tag.data.io.lines import Lines, numbered_lines
from rec_tag.data.io.tables import Table
from rec_tag.data.read_options import Source
from rec_tag.errors import DataError

DocumentSource: TypeAlias = Source | Iterable[Any]

_DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab")


def table_parts(
    source: DocumentSource, expected: Collection[str], encoding: str
) -> Iterator[Table]:
    if not isinstance(source, str | os.PathLike):
        yield _in_memory(source)
        return
    path = Path(source).expanduser()
    if os.path.isfile(path / stack_exchange.POSTS):  # noqa: PTH113 (Path's raises on long names)
        path /= stack_exchange.POSTS
    name = str(path)
    if os.path.isdir(path):  # noqa: PTH112
        yield from folder_parts(path, encoding)
    elif path.suffix.lower() == ".7z":
        with stack_exchange.posts_in_archive(path) as stream:
            yield from _question_parts(numbered_lines(stream, name, encoding), name)
    else:
        with opened(path) as (stream, suffix):
            if suffix in tables.PARQUET_SUFFIXES:
                yield from tables.parquet_parts(stream, name)
            else:
                yield from _line_parts(
                    numbered_lines(stream, name, encoding), name, suffix, expected
                )


def _line_parts(lines: Lines, name: str, suffix: str, expected: Collection[str]) -> Iterator[Table]:
    if suffix == ".xml":
        return _question_parts(lines, name)
    if suffix in (*tables.JSON_SUFFIXES, *tables.SPREADSHEET_SUFFIXES):
        return tables.text_parts(lines, name, suffix, expected)

    top = list(islice(lines, HEADER_WITHIN_LINES))
    lines = chain(top, lines)
    first = next((line.lstrip() for _, line in top if line.strip()), "")
    if first.startswith(fasttext.PREFIX):
        return fasttext.fasttext_parts(lines, name)
    if first.startswith('{"') and suffix not in _DELIMITED_SUFFIXES:
        return tables.text_parts(lines, name, ".jsonl", expected)
    if suffix in _DELIMITED_SUFFIXES or has_header(top, expected):
        return tables.text_parts(lines, name, suffix, expected)
    if any(fasttext.has_labels(line) for _, line in top):
        return fasttext.fasttext_parts(lines, name)
    texts = ((number, [line.rstrip("\r\n")]) for number, line in lines)
    return (replace(part, whole_texts=True) for part in tables.string_parts(["text"], texts, name))


def _question_parts(lines: Lines, name: str) -> Iterator[Table]:
    questions = stack_exchange.read_questions(lines, name)
    return tables.string_parts(stack_exchange.COLUMNS, questions, name)


def _in_memory(source: Iterable[Any]) -> Table:
    if isinstance(source, pd.DataFrame):
        return tables.frame_table(source, "the DataFrame")
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise DataError(
            f"Data must be a path, a DataFrame or a list of texts, not {type(source).__name__}."
        )
    items = list(source)
    if items and all(isinstance(item, Mapping) for item in items):
        return tables.frame_table(pd.DataFrame(items, dtype=object), "the list")
    frame = pd.Series(items, dtype=object).to_frame("text")
    return Table(frame, "the list", np.arange(len(frame)), "item", whole_texts=True)
