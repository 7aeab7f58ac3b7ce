"""Boilerplate, windows, the kernel and class names, on a random BERT for an encoder."""

import numpy as np
import pandas as pd
import pytest

import rec_tag
from rec_tag.data.clicks.sample import TOPICS
from rec_tag.data.read_options import ReadOptions
from rec_tag.models.classification.classifier.boilerplate import BoilerplateFilter, find_boilerplate
from rec_tag.tasks import TASKS
from rec_tag.testing.planted import planted

DATA = planted("classification")
GREETINGS = [
    "Hello there, I hope that you are all keeping well this week, about ticket {}:",
    "Dear team,\nthank you for taking the time to read this message",
]


def corpus_of(rows):
    return TASKS["classification"].read(rows, ReadOptions())


def test_greetings_are_removed_but_not_a_template_that_tells_the_class():
    rows, template = DATA.train.copy(), " Sent by the form for questions on this one subject only."
    rows.loc[rows["labels"] == rows["labels"][0], "text"] += template
    rows.loc[::5, "text"] = "How do I " + rows["text"]
    greeted = [f"{GREETINGS[n % 2].format(n)} {text}" for n, text in enumerate(rows["text"])]
    hashes = find_boilerplate(corpus_of(rows.assign(text=greeted)), np.random.default_rng(0))
    texts = np.array([*greeted, GREETINGS[1], ""], object)
    assert BoilerplateFilter(hashes).filter_all(texts).tolist() == [*rows["text"], GREETINGS[1], ""]
    assert not len(find_boilerplate(corpus_of(rows), np.random.default_rng(0)))


@pytest.fixture(scope="module")
def coded(tiny_bert):
    """A model of four classes under codes, with a fifth that only the table of labels has."""
    names = sorted(set(DATA.train["labels"]))
    codes = {name: f"x{9 - number}" for number, name in enumerate(names)}
    table = pd.DataFrame({"label": codes.values(), "name": names})
    rows = DATA.train[DATA.train["labels"] != names[2]]
    rows = pd.concat([rows, DATA.test[DATA.test["labels"] != names[2]]])
    options = {"encoder": tiny_bert, "refit": False, "verbose": False}
    model = rec_tag.fit("classifier", rows.replace({"labels": codes}), labels=table, **options)
    named = rec_tag.fit("classifier", rows, labels=pd.DataFrame({"label": names}), **options)
    return model, named, codes, names[2]


def test_codes_with_their_names_give_the_results_of_the_names(coded):
    model, named, codes, _ = coded
    expected = named.predict_proba(DATA.test).rename(columns=codes)
    pd.testing.assert_frame_equal(model.predict_proba(DATA.test), expected, atol=1e-5)


def test_a_listed_class_with_no_row_is_found_by_its_name(coded):
    model, _, codes, unseen = coded
    rows = DATA.train[(DATA.train["labels"] != unseen) | DATA.train["text"].str.contains(unseen)]
    recalls = model.metrics_by_class(rows.replace({"labels": codes}))["recall"]
    assert recalls.pop(codes[unseen]) > 0.7 and recalls.min() > 0.9


def test_one_example_a_class_is_enough_with_an_encoder(tiny_bert):
    topics = sorted(set(DATA.train["labels"]))
    texts = [" ".join([topic, *TOPICS[topic].split()[:4]]) for topic in topics]
    rows = pd.DataFrame({"text": texts, "labels": topics})
    model = rec_tag.fit("classifier", rows, encoder=tiny_bert, verbose=False)
    assert model.metrics == {} and model.evaluate(DATA.test)["accuracy"] > 0.8
    with pytest.raises(rec_tag.OptionError, match="--keep-single-terms"):
        rec_tag.fit("classifier", rows, encoder="none", verbose=False)
