"""A Scorer that sets `reads_columns` gets the columns beside the text."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import rec_tag
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError
from rec_tag.learning import learn
from rec_tag.registry import lookup
from rec_tag.tasks import TASKS
from rec_tag.tasks.tagging.recipe import top_tags
from rec_tag.training.run import Run


class ByPlan(rec_tag.ClassScorer, rec_tag.TagScorer):
    reads_columns = True

    def score_batch(self, batch):
        return tf.where(batch.columns["Plan"][:, None] == ["free", "paid"], 0.9, 0.1)

    def rank_batch(self, batch, k):
        return top_tags(10 * self.score_batch(batch) - 5, k)


@dataclass(frozen=True, kw_only=True)
class PlanRecipe(rec_tag.ClassificationRecipe):
    reads_features = True

    def fit(self, context, split):
        return ByPlan()


@pytest.mark.parametrize(("name", "count"), [("svm", 40), ("ovr_svm", 400)])
def test_columns_reach_validation_and_the_saved_model(name, count, tmp_path):
    entry, plans = lookup(name), np.resize(np.array(["free", "paid"], object), count)
    table = pd.DataFrame({"text": [f"text {row}" for row in range(count)], "label": plans})
    task = TASKS[entry.task]
    corpus = task.read(table.assign(Plan=plans), ReadOptions(features=("plan",)))
    split = task.split(corpus, None, 0)
    trained = learn(entry, PlanRecipe(), split, Run())
    assert trained.metrics[task.metric] == 1

    trained.save(tmp_path)
    model = rec_tag.load(tmp_path)
    assert model.evaluate(table.assign(plan=plans))[task.metric] == 1
    assert model.evaluate(table.assign(plan=plans[::-1]))[task.metric] == 0
    signatures, texts = model.service.signatures, tf.constant(["hello"])
    missing = signatures["by_column"](text=texts, plan=tf.constant([""]))
    for key, output in signatures["serving_default"](text=texts).items():
        np.testing.assert_array_equal(output, missing[key])
    with pytest.raises(DataError, match="no column 'Plan'"):
        model.predict(table)
