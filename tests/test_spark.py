"""A real local Spark with two workers, against the results of the Model itself."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import rec_tag
from rec_tag.testing.planted import planted

pyspark = pytest.importorskip("pyspark")
pytestmark = pytest.mark.slow

MANUAL = (Path(__file__).parents[1] / "docs/spark.md").read_text("utf-8")


@pytest.fixture(scope="module")
def spark():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.sql.shuffle.partitions": "3",
            "spark.sql.adaptive.enabled": "false",
            "spark.sql.execution.arrow.maxRecordsPerBatch": "37",  # Splits users' events.
        }
        session = pyspark.sql.SparkSession.builder.master("local[2]").config(map=settings)
        with session.getOrCreate() as started:
            yield started


@pytest.fixture(scope="module")
def saved(trained, tmp_path_factory):
    base = tmp_path_factory.mktemp("models")

    def folder(name):
        if not (base / name).exists():
            trained(name).save(base / name)
        return base / name

    return folder


def as_spark(spark, table):
    return spark.createDataFrame(pa.Table.from_pandas(table, preserve_index=False))


def assert_same(found, expected):
    for column in expected:
        for left, right in zip(found[column], expected[column], strict=True):
            if column.startswith("score"):
                np.testing.assert_allclose(left, right, atol=1e-5)
            elif isinstance(right, list):
                assert list(left) == right
            else:
                assert left == right or (pd.isna(left) and pd.isna(right))


@pytest.mark.parametrize(
    ("name", "top_k"), [("svm", None), ("svm", 2), ("ovr_svm", None), ("ovr_svm", 3)]
)
def test_predict_gives_the_models_results_and_keeps_the_columns(spark, trained, saved, name, top_k):
    model = trained(name)
    texts = [*planted(model.task.name).test["text"], "", None]
    table = pd.DataFrame({"id": range(len(texts)), "Text": texts, "the.bytes": b"\xff"})
    scored = rec_tag.spark.predict(as_spark(spark, table).repartition(4), saved(name), top_k)
    found = scored.toArrow().to_pandas().sort_values("id", ignore_index=True)
    expected = model.predict(texts, top_k).drop(columns="id")
    assert list(found) == [*table, *expected]
    pd.testing.assert_frame_equal(found[list(table)], table)
    assert_same(found, expected)


def test_no_column_is_overwritten_or_guessed(spark, trained, saved):
    table = planted("classification").test.rename(columns={"text": "review", "labels": "label"})
    rows = as_spark(spark, table)
    with pytest.raises(rec_tag.DataError, match="no column 'text'"):
        rec_tag.spark.predict(rows, saved("svm"))
    with pytest.raises(rec_tag.OptionError, match="already has a column 'label'"):
        rec_tag.spark.predict(rows, saved("svm"), text="review")
    scored = rec_tag.spark.predict(rows, saved("svm"), text="review", prefix="predicted_")
    assert scored.filter("label = predicted_label").count() > 0.9 * len(table)
    assert scored.filter("false").count() == 0
    with pytest.raises(rec_tag.OptionError, match=r"spark\.predict"):
        rec_tag.spark.recommend(rows, saved("svm"))


def test_each_worker_process_loads_the_model_once(spark, saved):
    model = rec_tag.spark._broadcast(spark.range(1), saved("svm") / "1")

    def load(_):
        loaded = model.value
        loaded.tasks = getattr(loaded, "tasks", 0) + 1
        return os.getpid(), loaded.tasks

    tasks = pd.DataFrame(spark.sparkContext.parallelize(range(12), 12).map(load).collect())
    assert tasks[0].nunique() < 12
    assert tasks.groupby(0)[1].max().sum() == 12


def test_recommend_gives_what_the_model_gives_for_the_whole_log(spark, trained, saved):
    events, _ = planted("click").train
    at = "2100-01-01"
    expected = trained("recommender").recommend_all(events, top_k=5, at=at)
    ranked = rec_tag.spark.recommend(as_spark(spark, events), saved("recommender"), 5, at=at)
    found = ranked.toArrow().to_pandas()
    assert len(expected) == events["user"].nunique()
    assert_same(*(table.sort_values("user", ignore_index=True) for table in (found, expected)))


@pytest.mark.parametrize("example", re.findall(r"```python\n(.*?)```", MANUAL, re.S), ids="ab")
def test_the_manuals_examples(spark, example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Spark's JVM stays where it started.
    names = {}
    exec(example.replace('"scored"', repr(str(tmp_path / "scored"))), names)
    written = pd.read_parquet(tmp_path / "scored")
    assert list(written) == names["scored"].columns and len(written)
