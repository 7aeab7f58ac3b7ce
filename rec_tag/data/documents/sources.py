"""Every source of documents as a table, in parts of a bounded number of rows."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rec_tag.data.documents import fasttext, stack_exchange
from rec_tag.data.documents.class_folders import folder_parts
from rec_tag.data.documents.review_files import as_reviewed, without_review_columns
from rec_tag.data.io import limits, locations
from rec_tag.data.io.delimited import DELIMITERS, delimited_parts, split_row
from rec_tag.data.io.formats import file_parts, frame_table, is_table
from rec_tag.data.io.header import ExpectedNames
from rec_tag.data.io.json_lines import is_object, json_line_parts, json_parts
from rec_tag.data.io.lines import STDIN, Line, Lines, arriving_lines, numbered_lines
from rec_tag.data.io.table import Table, batches, string_table
from rec_tag.data.read_options import ReadOptions, Source
from rec_tag.errors import DataError

type DocumentSource = Source | Table | Iterable[Any]


def table_parts(
    source: DocumentSource, expected: ExpectedNames, options: ReadOptions, needs_labels: bool
) -> Iterator[Table]:
    """Data that `needs_labels` can't be plain text, so its header may stand under a title."""
    if isinstance(source, Table):
        yield source
        return
    if not locations.is_path(source):
        table = _in_memory(source)
        yield replace(table, frame=without_review_columns(table.frame, expected.names))
        return
    if str(source) == locations.STANDARD_STREAM:
        yield from _stdin_parts(expected, options, needs_labels)
        return
    path = locations.locate(source)
    if path.is_dir() and (path / stack_exchange.POSTS).is_file():
        path /= stack_exchange.POSTS
    if path.is_dir() and not locations.data_files(path):
        yield from folder_parts(path, options.encoding)
    elif path.suffix.lower() == ".7z":
        with stack_exchange.posts_in_archive(path) as stream:
            lines = numbered_lines(stream, str(path), options.encoding)
            yield from stack_exchange.question_parts(lines, str(path))
    else:
        read_text = partial(_text_parts, needs_labels=needs_labels)
        tidy = partial(
            as_reviewed, named=expected.names, options=options, needs_labels=needs_labels
        )
        yield from file_parts(path, expected, options, read_text, tidy=tidy)


def _text_parts(
    lines: Lines,
    name: str,
    suffix: str,
    expected: ExpectedNames,
    options: ReadOptions,
    needs_labels: bool,
) -> Iterator[Table]:
    if suffix == ".xml":
        return stack_exchange.question_parts(lines, name)
    if suffix in locations.JSON_SUFFIXES:
        return json_parts(lines, name)
    top = list(islice(lines, limits.HEADER_WITHIN_LINES))
    lines, top = chain(top, lines), [line for line in top if line[1].strip()]
    first = top[0][1].lstrip() if top else ""
    if first.startswith(fasttext.PREFIX):
        return fasttext.fasttext_parts(lines, name)
    if suffix in locations.DELIMITED_SUFFIXES:
        return delimited_parts(lines, name, expected, options)
    if is_object(first):
        return json_parts(lines, name)
    starts = range(len(top) if needs_labels or options.text else min(len(top), 1))
    has_header = any(_is_header(top[start : start + 2], expected) for start in starts)
    if options.header or options.delimiter or has_header:
        return delimited_parts(lines, name, expected, options)
    if fasttext.mostly_labelled([line for _, line in top]):
        return fasttext.fasttext_parts(lines, name)
    if needs_labels and {line.count("\t") for _, line in top} == {1}:
        return delimited_parts(lines, name, expected, options)
    return _plain_parts(batches(lines), name)


def _is_header(lines: list[Line], expected: ExpectedNames) -> bool:
    """Prose may mention `title, body` too, but among other words and with spaces after commas.

    `lines` has the line in question and, if there is one, the next, which must look like a row.
    """
    below = lines[-1][1]
    for delimiter in (each for each in DELIMITERS if each in below or below.startswith('"')):
        _, cells = split_row(lines[:1], delimiter)
        known = expected.count(cells)
        spaced = any(cell.startswith(" ") for cell in cells)
        if len(cells) > 1 and known >= (len(cells) if spaced else 1 if delimiter == "\t" else 2):
            return True
    return False


def _plain_parts(parts: Iterable[list[Line]], name: str) -> Iterator[Table]:
    for part in parts:
        rows = [(number, [line.rstrip("\r\n")]) for number, line in part]
        yield replace(string_table(["text"], rows, name), whole_texts=True)


def _stdin_parts(
    expected: ExpectedNames, options: ReadOptions, needs_labels: bool
) -> Iterator[Table]:
    """Plain text and JSON Lines are passed on as they arrive. The first line tells the format."""
    arrivals = arriving_lines(options.encoding)
    first = next(arrivals, [])
    arrivals, line = chain([first], arrivals), first[0] if first else (1, "\n")
    if is_object(line[1]):
        return json_line_parts(arrivals, STDIN)
    tabular = options.header or options.delimiter or _is_header([line], expected)
    if needs_labels or tabular or line[1].startswith(fasttext.PREFIX):
        return _text_parts(
            chain.from_iterable(arrivals), STDIN, "", expected, options, needs_labels
        )
    return _plain_parts(arrivals, STDIN)


def _in_memory(source: Any) -> Table:
    if is_table(source):
        return frame_table(source, "the DataFrame")
    if isinstance(source, Mapping | bytes) or not isinstance(source, Iterable):
        raise DataError(
            f"Data must be a path, a DataFrame or a list of texts, not {type(source).__name__}."
        )
    items = source.to_pylist() if isinstance(source, pa.Array | pa.ChunkedArray) else list(source)
    if items and all(isinstance(item, Mapping) for item in items):
        return frame_table(pd.DataFrame(items, dtype=object), "the list")
    frame = pd.Series(items, dtype=object).to_frame("text")
    return Table(frame, "the list", np.arange(len(frame)), "item", whole_texts=True)
