"""A user's rows with all their columns, beside the texts that a model reads in them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rec_tag.data.documents.columns import expected_names
from rec_tag.data.documents.documents import Schema
from rec_tag.data.documents.reader import stream_documents
from rec_tag.data.documents.sources import table_parts
from rec_tag.data.io.table import Table, concat_tables
from rec_tag.data.read_options import ReadOptions
from rec_tag.tasks.documents.corpus import Corpus

LABELS = 10  # The most that a teacher gives or weighs for one text.


def read_rows(source: Any, options: ReadOptions, trained: Schema | None) -> Table:
    """Data to learn from or, given the `trained` schema, to score. Readers take it as a source."""
    expected = expected_names(options, trained)
    return concat_tables(table_parts(source, expected, options, needs_labels=trained is None))


def read_texts(source: Any, options: ReadOptions, trained: Schema) -> Corpus:
    """Every row, in order. Labels are not read."""
    [documents] = stream_documents(read_rows(source, options, trained), options, trained)
    return Corpus(documents)


def as_given(source: Any, table: Table) -> pd.DataFrame:
    """The rows of `table`, with the index that `source` has."""
    if isinstance(source, pd.DataFrame):
        return source
    return table.frame.set_axis(source.index) if isinstance(source, pd.Series) else table.frame


def with_labels(
    pool: Corpus, names: tuple[str, ...], ranked: np.ndarray, kept: np.ndarray
) -> Corpus:
    """The rows of `pool` that keep any of their `ranked` labels [N, K], with the first `kept`."""
    labels = [tuple(names[n] for n in row[:count]) for row, count in zip(ranked, kept, strict=True)]
    return Corpus(replace(pool.documents, labels=labels).take(kept > 0), names)
