import numpy as np
import pandas as pd
import pytest

import rec_tag
from rec_tag.data.read_options import ReadOptions
from rec_tag.labelling.pool import read_pool, with_pool
from rec_tag.labelling.rows import with_labels
from rec_tag.labelling.teacher import Teacher
from rec_tag.tasks import TASKS
from rec_tag.testing.planted import planted
from rec_tag.training.run import Run

DATA = planted("classification")


def teach(monkeypatch, label_of, seen=None):
    """Put a rule in the teacher's place. `seen` gets the texts that each one learned from."""

    def labelled(self, name, train):
        ([] if seen is None else seen).append(set(train.texts))
        numbers = [[train.names.index(label_of(text))] for text in self.pool.documents.joined()]
        return with_labels(self.pool, train.names, np.array(numbers), np.ones(len(numbers), int))

    monkeypatch.setattr(Teacher, "labelled", labelled)
    monkeypatch.setattr("rec_tag.encoders.language.choose_encoder", lambda *_: "none")


def test_no_teacher_or_student_sees_the_rows_that_validate_it(monkeypatch):
    task, seen = TASKS["classification"], []
    teach(monkeypatch, lambda _: DATA.train["labels"][0], seen)
    rows = task.read(DATA.train[:40], ReadOptions())
    texts = [*DATA.train["text"][:40].str.upper(), *DATA.test["text"]]
    split = task.split(rows, None, 0)
    larger = with_pool(
        task, Run(), rec_tag.models.Svm(), split, read_pool(texts, ReadOptions(), rows, 0)
    )

    assert len(larger.folds) == 5 and len(larger.pooled.train) > 130
    for fold, before, taught in zip(larger.folds, split.folds, seen[1:], strict=True):
        assert fold.valid is before.valid and taught == set(before.train.texts)
        assert not np.isin(fold.valid.duplicates, fold.train.duplicates).any()


@pytest.mark.parametrize("is_right", [pytest.param(True, marks=pytest.mark.slow), False])
def test_the_pool_is_used_only_if_it_helps(is_right, monkeypatch):
    truth = DATA.train.set_index("text")["labels"]
    teach(monkeypatch, truth.get if is_right else lambda _: truth.iloc[0])
    few = DATA.train.groupby("labels").head(2)
    model = rec_tag.fit("svm", few, valid=DATA.test, unlabelled=DATA.train["text"], verbose=False)
    assert (model.manifest.facts["training_rows"] > 400) == is_right
    assert model.manifest.validation_rows == 100 and model.manifest.rows == 10
    assert (model.metrics["accuracy"] > 0.95) == is_right


@pytest.mark.slow
@pytest.mark.parametrize("name", ["classifier", "tagger"])
def test_the_teacher_labels_the_pool(name, tiny_bert):
    task = TASKS["tagging" if name == "tagger" else "classification"]
    data = planted(task.name)
    rows = task.read(data.train[:150], ReadOptions())
    pool = read_pool(data.test, ReadOptions(), rows, 0)
    recipe = getattr(rec_tag.models, name.title())(encoder=tiny_bert, refit=False)
    found = Teacher(Run(), recipe, pool).labelled("teacher", rows).documents
    truth = data.test.explode("labels").groupby("text")["labels"].agg(set)
    right = [row[0] in truth[text] for text, row in zip(found.joined(), found.labels, strict=True)]
    assert len(found) > 80 and np.mean(right) > 0.8


def test_a_pool_needs_labels_or_names():
    with pytest.raises(rec_tag.OptionError, match="needs --data or --labels"):
        rec_tag.fit("svm", unlabelled=pd.DataFrame({"text": ["a"]}))
