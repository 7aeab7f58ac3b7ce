"""Scoring on Spark, for more data than one machine can score. Needs `rec_tag[spark]`.

The driver reads the saved model's files and broadcasts them; it never imports TensorFlow. Each
Python worker loads the model once, and scores Arrow batches with it.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark import Broadcast, TaskContext
from pyspark.sql import DataFrame, functions
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from rec_tag.errors import DataError, OptionError
from rec_tag.export import archive, versions
from rec_tag.export.manifest import Manifest
from rec_tag.keywords import AnyPath, Names, read_options_for
from rec_tag.tasks import TASKS
from rec_tag.trained.model import Model, require_positive, unpack_model

__all__ = ["predict", "recommend"]

_NAMES, _SCORES = pa.list_(pa.string()), pa.list_(pa.float64())
_TAGS = pa.schema({"tags": _NAMES, "scores": _SCORES})
_CLASS = pa.schema({"label": pa.string(), "score": pa.float64()})
_TOP_CLASSES = pa.schema([*_CLASS, ("labels", _NAMES), ("scores", _SCORES)])
_RECOMMENDATIONS = pa.schema({"user": pa.string(), "items": _NAMES, "scores": _SCORES})
_KEY, _ROW = "user_key", "row_number"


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
        dataframe: Rows that have the model's text columns.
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
        DataError: `dataframe` lacks a text column.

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
    columns = [
        _column(dataframe, name, "text") for name in wanted or manifest.facts["layout"]["text"]
    ]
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
            texts = pa.table(batch.select(places)).rename_columns(columns)
            found = _as_batch(model.value.predict(texts, top_k, text=columns), results)
            yield pa.record_batch(
                [*batch.columns, *found.columns], schema=pa.schema([*batch.schema, *results])
            )

    numbered = _numbered(dataframe)
    scored = numbered.mapInArrow(score, StructType([*numbered.schema, *from_arrow_schema(results)]))
    return scored.toDF(*dataframe.columns, *added)


def recommend(
    events: DataFrame, path: AnyPath, top_k: int = 10, *, at: Any = None, **options: Any
) -> DataFrame:
    """Recommend items to every user of a click log that is a Spark DataFrame.

    Args:
        events: The log, with the columns that the model was trained on.
        path: A saved version, or a base path, on the driver.
        top_k: How many items each user gets.
        at: The time of the requests. By default it is the time of this call, on every worker.
        **options: The filters and reading options of `ClickModel.recommend_all`.

    Returns:
        A row for each user, with the columns `user`, `items` and `scores`.

    Raises:
        StorageError: There is no model at `path`.
        OptionError: It is not a click model.
        DataError: `events` has no column of users.

    Example:
        >>> events = spark.read.parquet("events")
        >>> rec_tag.spark.recommend(events, "saved_models/news").write.parquet("for_each_user")
    """
    require_positive(top_k)
    folder = versions.resolve(Path(path).expanduser())
    manifest = Manifest.read(folder)
    if manifest.task != "click":
        raise OptionError(f"{path} holds a {manifest.task} model. Use rec_tag.spark.predict.")
    user = _user_column(events, manifest, options)
    at = pd.Timestamp.now("UTC") if at is None else at
    model, names = _broadcast(events, folder), events.columns

    def rank(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for table in _whole_users(batches):
            rows = table.drop_columns(_KEY).rename_columns(names)
            found = model.value.recommend_all(rows, top_k, at=at, **options)
            yield _as_batch(found, _RECOMMENDATIONS)

    # A user's events come together, and keep their order, which breaks ties in time.
    key = functions.trim(functions.col(f"_{names.index(user)}").cast("string"))
    by_user = (
        _numbered(events)
        .withColumns({_KEY: key, _ROW: functions.monotonically_increasing_id()})
        .filter(functions.col(_KEY) != "")
        .repartition(_KEY)
        .sortWithinPartitions(_KEY, _ROW)
        .drop(_ROW)
    )
    return by_user.mapInArrow(rank, from_arrow_schema(_RECOMMENDATIONS))


def _user_column(events: DataFrame, manifest: Manifest, options: dict[str, Any]) -> str:
    return _column(events, manifest.facts["columns"].get("user", "user"), "columns")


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


def _column(dataframe: DataFrame, name: str, option: str) -> str:
    """The column called `name`, in any case, as Spark itself resolves names."""
    for column in sorted(dataframe.columns, key=lambda column: column != name):
        if column.lower() == name.lower():
            return column
    raise DataError(
        f"The DataFrame has no column {name!r}; it has {', '.join(dataframe.columns)}. "
        f"Name the right one with {option}=."
    )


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


def _load_on_worker(packed: bytes) -> Model:
    # Spark runs a worker for each core, and each TensorFlow would otherwise take all the cores.
    if task := TaskContext.get():
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(task.cpus()))
    return unpack_model(packed)
