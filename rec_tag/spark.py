"""Scoring on Spark, for more data than one machine can score. Needs `rec_tag[spark]`.

The driver reads the saved model's files and broadcasts them; it never imports TensorFlow. Each
Python worker loads the model once, and scores Arrow batches with it.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark import Broadcast, TaskContext
from pyspark.sql import DataFrame, functions
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from rec_tag.data.clicks.columns import ClickSchema
from rec_tag.data.io.table import Table
from rec_tag.errors import DataError, OptionError
from rec_tag.export import archive, versions
from rec_tag.export.manifest import Manifest
from rec_tag.keywords import AnyPath, Names, lists_read_options, read_options_for
from rec_tag.tasks import TASKS
from rec_tag.tasks.click.queries import as_ids
from rec_tag.trained.click import Ids, Time
from rec_tag.trained.model import Model, require_positive, unpack_model

__all__ = ["predict", "recommend"]

_NAMES, _SCORES = pa.list_(pa.string()), pa.list_(pa.float64())
_TAGS = pa.schema({"tags": _NAMES, "scores": _SCORES})
_CLASS = pa.schema({"label": pa.string(), "score": pa.float64()})
_TOP_CLASSES = pa.schema([*_CLASS, ("labels", _NAMES), ("scores", _SCORES)])
_RECOMMENDATIONS = pa.schema({"user": pa.string(), "items": _NAMES, "scores": _SCORES})
_KEY, _ROW = "user_key", "row_number"
_NOT_OF_THE_ID = r"^\s+|(\.0+)?\s*$"


def predict(
    dataframe: DataFrame,
    path: AnyPath,
    top_k: int | None = None,
    *,
    text: Names = (),
    prefix: str = "",
) -> DataFrame:
    """Add a tagger's or a classifier's results to each row of a Spark DataFrame.

    Args:
        dataframe: Rows that have the model's text columns, and its features.
        path: A saved version, or a base path, on the driver.
        top_k: Give the best so many tags or classes, as `Model.predict` does.
        text: The text columns, title first, if their names differ from those in training.
        prefix: Goes before the name of each added column.

    Returns:
        `dataframe` with the columns of `Model.predict` but for `id`: `tags` and `scores`, or
        `label` and `score`. Like any transformation, it is computed when it is used.

    Raises:
        StorageError: There is no model at `path`.
        OptionError: It is a click model, or `dataframe` has a column that would be added.
        DataError: `dataframe` lacks a column.

    Example:
        >>> posts = spark.read.parquet("posts")
        >>> rec_tag.spark.predict(posts, "saved_models/tagger").write.parquet("tagged")
    """
    require_positive(top_k)
    folder = versions.resolve(Path(path).expanduser())
    manifest = Manifest.read(folder)
    if manifest.task == "click":
        raise OptionError(f"{path} holds a click model. Use rec_tag.spark.recommend.")
    wanted = read_options_for(TASKS[manifest.task], {"text": text}).text
    layout = manifest.facts["layout"]
    texts = list(wanted or layout["text"])
    needed = [*texts, *layout.get("features", ())]
    columns = list(dict.fromkeys(_column_with(dataframe, name) for name in needed))
    results = _TAGS if manifest.task == "tagging" else _TOP_CLASSES if top_k else _CLASS
    added = [prefix + name for name in results.names]
    if taken := {name.lower() for name in dataframe.columns} & set(map(str.lower, added)):
        raise OptionError(
            f"The DataFrame already has a column {min(taken)!r}, which would be lost. Rename it, "
            "or give prefix='predicted_'."
        )
    model, places = _broadcast(dataframe, folder), list(map(dataframe.columns.index, columns))

    def score(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in filter(len, batches):
            rows = pa.table(batch.select(places)).rename_columns(columns)
            found = _as_batch(model.value.predict(rows, top_k, text=texts), results)
            yield pa.record_batch(
                [*batch.columns, *found.columns], schema=pa.schema([*batch.schema, *results])
            )

    numbered = _numbered(dataframe)
    scored = numbered.mapInArrow(score, StructType([*numbered.schema, *from_arrow_schema(results)]))
    return scored.toDF(*dataframe.columns, *added)


@lists_read_options
def recommend(
    events: DataFrame,
    path: AnyPath,
    top_k: int = 10,
    at: Time | None = None,
    category: str | None = None,
    max_age: str | timedelta | None = None,
    exclude: Ids = (),
    **read_options: Any,
) -> DataFrame:
    """List the best items for every user of a click log that is a Spark DataFrame.

    Args:
        events: The log. It gives the histories and nothing else.
        path: A saved version, or a base path, on the driver.
        top_k: How many items each user gets.
        at: The time of the requests. By default it is the time of this call, on every worker.
        category: List only items of this category.
        max_age: List only items that are at most this old, such as "2d".
        exclude: The ids of items to leave out.
        **read_options: How to read `events`; see below. They default to those of training.

    Returns:
        What `ClickModel.recommend_all` gives, in no particular order: a row for each user, with
        `user` and the arrays `items` and `scores`.

    Raises:
        StorageError: There is no model at `path`.
        OptionError: It is not a click model.
        DataError: `events` lacks a column.

    Example:
        >>> events = spark.read.parquet("events")
        >>> rec_tag.spark.recommend(events, "saved_models/news").write.parquet("digests")
    """
    require_positive(top_k)
    folder = versions.resolve(Path(path).expanduser())
    manifest = Manifest.read(folder)
    if manifest.task != "click":
        raise OptionError(f"{path} holds a {manifest.task} model. Use rec_tag.spark.predict.")
    schema = ClickSchema.of(
        read_options_for(TASKS["click"], read_options), manifest.facts["columns"]
    )
    user = events.columns.index(schema.find(_header(events), "events")["user"])
    at = pd.Timestamp.now("UTC") if at is None else at
    query = top_k, at, category, max_age, as_ids(exclude, "exclude")
    model, names = _broadcast(events, folder), events.columns

    def rank(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for table in _whole_users(batches):
            rows = table.drop_columns(_KEY).rename_columns(names)
            for part in model.value.recommend_in_parts(rows, *query, **read_options):
                yield _as_batch(part, _RECOMMENDATIONS)

    # As in the readers, outer spaces don't count, and 45.0 is the user 45.
    key = functions.regexp_replace(functions.col(f"_{user}").cast("string"), _NOT_OF_THE_ID, "")
    # A user's events come together, and keep their order, which breaks ties in time.
    by_user = (
        _numbered(events)
        .withColumns({_KEY: key, _ROW: functions.monotonically_increasing_id()})
        .filter(functions.col(_KEY) != "")
        .repartition(_KEY)
        .sortWithinPartitions(_KEY, _ROW)
        .drop(_ROW)
    )
    return by_user.mapInArrow(rank, from_arrow_schema(_RECOMMENDATIONS))


def _whole_users(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Regroup batches that are sorted by user, so that no user is split between two tables."""
    pending: list[pa.RecordBatch] = []
    for batch in filter(len, batches):
        users = batch.column(_KEY)
        last_user_starts = users.index(users[-1]).as_py()
        if last_user_starts:
            yield pa.Table.from_batches([*pending, batch[:last_user_starts]])
            pending = []
        pending.append(batch[last_user_starts:])
    if pending:
        yield pa.Table.from_batches(pending)


def _header(dataframe: DataFrame) -> Table:
    """The DataFrame's columns with no rows, so that the driver finds them as the readers would."""
    return Table(pd.DataFrame(columns=dataframe.columns), "The DataFrame", np.zeros(0, int))


def _column_with(dataframe: DataFrame, name: str) -> str:
    """The column of this name, or else the one that a dotted name reaches into."""
    if (found := _header(dataframe).find(name, name.partition(".")[0])) is None:
        raise DataError(
            f"The DataFrame has no column {name!r}, only {', '.join(dataframe.columns)}. "
            "Add it or, if it is text, name the text columns with text=."
        )
    return found


def _numbered(dataframe: DataFrame) -> DataFrame:
    """With the columns named _0, _1 and so on: `mapInArrow` fails on a name with a dot."""
    return dataframe.toDF(*(f"_{place}" for place in range(len(dataframe.columns))))


def _as_batch(results: pd.DataFrame, schema: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_pandas(results, schema, preserve_index=False)


def _broadcast(dataframe: DataFrame, folder: Path) -> Broadcast[Any]:
    """Its `value` on a worker is the Model, which Spark keeps for the process's later tasks."""
    return dataframe.sparkSession.sparkContext.broadcast(_PackedModel(archive.pack(folder)))


@dataclass(frozen=True)
class _PackedModel:
    packed: bytes

    def __reduce__(self) -> tuple[Callable[[bytes], Model], Sequence[bytes]]:
        return _load_on_worker, (self.packed,)


@lru_cache(maxsize=2)  # Each call broadcasts the model anew, and a worker may serve many calls.
def _load_on_worker(packed: bytes) -> Model:
    # Spark runs a worker for each core, and each TensorFlow would otherwise take all the cores.
    if task := TaskContext.get():
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(task.cpus()))
    return unpack_model(packed)
