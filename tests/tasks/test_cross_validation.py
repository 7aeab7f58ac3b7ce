import numpy as np
import pandas as pd
import pytest

import rec_tag
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import OptionError
from rec_tag.metrics.intervals import wilson_interval
from rec_tag.tasks import TASKS
from rec_tag.tasks.documents.cross_validation import cross_validation, is_small
from rec_tag.testing.planted import planted

TAGS, CLASSES = TASKS["tagging"], TASKS["classification"]


def read(task, labels, /, **options):
    texts = [f"text {row}" for row in range(len(labels))]
    return task.read(pd.DataFrame({"text": texts, "label": labels}), ReadOptions(**options))


@pytest.mark.parametrize(
    ("classes", "examples", "small"),
    [(2, 199, True), (2, 200, False), (77, 10, True), (77, 11, False), (1000, 3, False)],
)
def test_small_means_few_rows_or_few_examples_a_label(classes, examples, small):
    assert is_small(read(CLASSES, [f"c{n}" for n in range(classes)] * examples)) == small


def test_two_examples_a_class_make_two_even_folds_and_a_lone_text_is_never_tested():
    split = cross_validation(read(CLASSES, [*"aabbccd"]), 0, multi_label=False)
    assert [fold.train.counts.tolist() for fold in split.folds] == [[1, 1, 1, 1]] * 2
    assert [fold.valid.counts.tolist() for fold in split.folds] == [[1, 1, 1, 0]] * 2
    assert (len(split.pooled.train), len(split.pooled.valid)) == (7, 6)


def test_every_tagging_row_is_tested_once_even_with_no_tag():
    split = cross_validation(read(TAGS, [["a"], ["a"], [], ["b"], []]), 0, multi_label=True)
    tested = np.concatenate([fold.valid.documents.ids for fold in split.folds])
    assert sorted(tested) == [0, 1, 2, 3, 4]


def test_small_data_gets_an_interval_and_a_model_of_all_its_rows(tmp_path):
    rows = planted("classification").train[:60]
    model = rec_tag.fit("naive_bayes", rows, verbose=False, report=tmp_path / "report.html")
    accuracy, low, high = (model.metrics[f"accuracy{end}"] for end in ("", "_low", "_high"))
    assert accuracy > 0.8 and (low, high) == wilson_interval(accuracy, 60)
    assert model.service.metadata["training_rows"] == 60


def test_cross_validation_finds_nothing_in_random_labels():
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice([f"w{n}" for n in range(200)], 12)) for _ in range(100)]
    rows = pd.DataFrame({"text": texts, "label": [*"ab"] * 50})
    model = rec_tag.fit("svm", rows, verbose=False)
    assert model.metrics["accuracy_low"] < 0.5 and model.evaluate(rows)["accuracy"] > 0.95


def test_the_wilson_interval_by_hand():
    assert wilson_interval(0.8, 100) == pytest.approx((0.7112, 0.8666), abs=1e-4)


def test_a_precision_cannot_be_promised_from_one_example_a_class():
    with pytest.raises(OptionError, match="needs validation rows"):
        rows = pd.DataFrame({"text": [*"xy"], "label": [*"ab"]})
        rec_tag.fit("svm", rows, min_precision=0.9, keep_single_terms=True)


def test_listed_labels_have_names_and_codes_are_numbered_as_their_names():
    table = pd.DataFrame({"label": ["1", "2", "4"], "name": ["rye", "oat", "bran"]})
    table["description"] = ["dark", "", "husks"]
    tags = read(TAGS, [["1"], ["2"], ["3"], ["3"]], labels=table)
    assert (tags.names, tags.readable_names) == (("3", "2", "1", "4"), ("3", "oat", "rye", "bran"))
    assert (tags.descriptions, tags.counts.tolist()) == (("", "", "dark", "husks"), [2, 1, 1, 0])
    assert "4" in TAGS.hold_out(tags, 0).train.names
    assert read(CLASSES, ["1", "2"], labels=table).names == ("4", "2", "1")
