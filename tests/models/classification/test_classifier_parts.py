"""Boilerplate, windows, the kernel and class names, on a random BERT for an encoder."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import rec_tag
from rec_tag.data.clicks.sample import TOPICS
from rec_tag.data.read_options import ReadOptions
from rec_tag.encoders import Windows, optional_windowed_encoder
from rec_tag.models.classification.classifier import pooling
from rec_tag.models.classification.classifier.boilerplate import BoilerplateFilter, find_boilerplate
from rec_tag.tasks import TASKS
from rec_tag.testing.planted import FILLER, planted
from rec_tag.text.tfidf import BagOfTerms, Terms
from rec_tag.training.run import Run

DATA = planted("classification")
GREETINGS = [
    "Hello there, I hope that you are all keeping well this week, about ticket {}:",
    "Dear team,\nthank you for taking the time to read this message",
]


def corpus_of(rows):
    return TASKS["classification"].read(rows, ReadOptions())


def small_talk(rng, words):
    return " ".join(rng.choice(FILLER, words))


def test_greetings_are_removed_but_not_a_template_that_tells_the_class():
    rows, template = DATA.train.copy(), " Sent by the form for questions on this one subject only."
    rows.loc[rows["labels"] == rows["labels"][0], "text"] += template
    rows.loc[::5, "text"] = "How do I " + rows["text"]
    greeted = [f"{GREETINGS[n % 2].format(n)} {text}" for n, text in enumerate(rows["text"])]
    hashes = find_boilerplate(corpus_of(rows.assign(text=greeted)), np.random.default_rng(0))
    texts = np.array([*greeted, GREETINGS[1], ""], object)
    assert BoilerplateFilter(hashes).filter_all(texts).tolist() == [*rows["text"], GREETINGS[1], ""]
    assert not len(find_boilerplate(corpus_of(rows), np.random.default_rng(0)))


@pytest.mark.parametrize(("words_before", "windows"), [(0, 1), (200, 4)])
def test_fewer_windows_are_read_only_if_nothing_is_lost(
    words_before, windows, tiny_bert, monkeypatch
):
    monkeypatch.setattr(pooling, "TRIAL_ROWS", 250)
    monkeypatch.setattr(pooling, "MIN_TESTED_ROWS", 100)
    rng = np.random.default_rng(0)
    texts = [
        f"{small_talk(rng, words_before)} {(text + ' ') * 3}{small_talk(rng, 350 - words_before)}"
        for text in DATA.train["text"]
    ]
    corpus = corpus_of(DATA.train.assign(text=texts))
    encoder = optional_windowed_encoder(tiny_bert, 512, texts)
    no_words = BagOfTerms.fit(corpus.texts, Terms(max_terms=1))[1]
    assert pooling.choose_window_count(Run(), encoder, corpus, corpus.texts, no_words) == windows


def test_pooling_learns_to_find_the_window_that_matters():
    rng, corpus = np.random.default_rng(0), corpus_of(DATA.train)
    vectors = rng.normal(size=(500, 6, 32)).astype(np.float32)
    vectors[np.arange(500), rng.integers(6, size=500), corpus.classes] += 6
    parts = vectors.reshape(-1, 32), np.full(3000, 62), *np.divmod(np.arange(3000), 6)
    windows = Windows(*map(tf.constant, parts))
    fitted, _ = pooling.fit_pooling(Run(), windows, corpus)

    def accuracy(pooled):
        return np.mean(np.argmax(pooled[:, :5], 1) == corpus.classes)

    assert accuracy(fitted(windows)) > accuracy(windows.mean()) + 0.05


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
