import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from sklearn.kernel_ridge import KernelRidge

import rec_tag
from rec_tag.data.read_options import ReadOptions
from rec_tag.data.text_samples import classification_sample, tagging_sample
from rec_tag.metrics.calibration import calibration_error
from rec_tag.models.tagging.tagger.retrievers import dense, kernel_ridge
from rec_tag.models.tagging.tagger.retrievers.base import Query, TrainingIndex
from rec_tag.ops.frozen import FrozenArray
from rec_tag.tasks import TASKS
from rec_tag.testing.planted import FILLER, planted
from rec_tag.text.words import Words

QUICK = {"encoder": "none", "units": 16, "refit": False, "verbose": False}


def test_the_ridge_agrees_with_scikit_learn_on_new_texts_and_with_a_text_left_out(monkeypatch):
    monkeypatch.setattr(kernel_ridge, "COMMON_TERMS", 20)
    monkeypatch.setattr(kernel_ridge, "GRAM_ROWS", 16)
    corpus = TASKS["tagging"].read(tagging_sample(60), ReadOptions())
    index = TrainingIndex.of(corpus.texts, corpus.labels, corpus.groups)
    vectors = np.random.default_rng(0).normal(0, 0.3, (len(index), 8)).astype(np.float32)
    retriever = kernel_ridge.KernelRidge(index, vectors, True, lambda name, step: step())
    matrix, labels = retriever.bag.matrix(index.texts).toarray(), index.labels.toarray()
    kernel = matrix @ matrix.T + np.exp(2 * kernel_ridge.GAMMA * (vectors @ vectors.T - 1))
    kernel += kernel_ridge.INTERCEPT

    def library(learned, row):
        fitted = KernelRidge(alpha=kernel_ridge.ALPHA, kernel="precomputed")
        return fitted.fit(kernel[learned][:, learned], labels[learned]).predict(
            kernel[[row]][:, learned]
        )

    query = Query(Words(tf.constant(index.texts[:2])), vectors[:2], tf.constant([0, -1]), None)
    expected = np.vstack([library(slice(1, None), 0), library(slice(None), 1)])
    np.testing.assert_allclose(retriever.scores(query), expected, atol=1e-4)


def test_nearest_rows_are_found_across_scans(monkeypatch):
    monkeypatch.setattr(dense, "ROWS_PER_SCAN", 7)
    vectors = np.random.default_rng(0).random((30, 4), np.float32)
    rows, _ = dense.nearest(tf.constant(vectors[:3]), FrozenArray(vectors), 5, tf.range(3))
    products = vectors[:3] @ vectors.T * (1 - np.eye(3, 30))
    np.testing.assert_array_equal(rows, np.argsort(-products)[:, :5])


@pytest.mark.slow
def test_no_retriever_shows_the_reranker_a_texts_own_tags(tiny_bert):
    """With shuffled tags there is nothing to learn, so training must look no better than chance."""
    posts = tagging_sample(500)
    posts["tags"] = np.random.default_rng(0).permutation(posts["tags"].tolist())
    model = rec_tag.fit("tagger", posts, **QUICK | {"encoder": tiny_bert})
    last = model.history.iloc[-1]
    assert last["train"] < 0.8 * last["valid"]  # Log-likelihoods, so both are negative.


@pytest.fixture(scope="module")
def model():
    return rec_tag.fit("tagger", tagging_sample(1000), **QUICK)


def test_scores_are_probabilities(model):
    posts = tagging_sample(500, seed=1)
    best = model.predict(posts, top_k=5)
    right = [np.isin(tags, true.split()) for tags, true in zip(best.tags, posts.tags, strict=True)]
    assert np.mean(right, axis=0)[0] > 0.9
    assert calibration_error(np.array(best.scores.tolist()), np.array(right)) < 0.03


@pytest.mark.slow
def test_min_precision_holds_on_new_posts():
    posts = tagging_sample(5000)
    model = rec_tag.fit("tagger", posts[:1000], valid=posts[1000:3000], min_precision=0.8, **QUICK)
    assert 0.77 < model.evaluate(posts[3000:])["set_precision"] < 0.9


@pytest.mark.slow
def test_a_refit_on_equally_frequent_tags_keeps_them_probabilities():
    briefs = classification_sample(2000)
    model = rec_tag.fit("tagger", briefs[:800], valid=briefs[800:1200], **QUICK | {"refit": True})
    scores = np.array(model.predict(briefs[1200:], top_k=4).scores.tolist())
    assert scores.sum(1).mean() == pytest.approx(1, abs=0.05)  # Each text has one tag.


@pytest.mark.slow
def test_a_rare_tag_is_found_by_its_name():
    rng, names = np.random.default_rng(0), [f"dish{number}" for number in range(200)]
    texts = [f"{' '.join(rng.choice(FILLER, 5))} {name}" for name in names * 2]
    posts = pd.DataFrame({"text": texts, "tags": [[name] for name in names * 2]})
    lone = pd.DataFrame({"text": ["some very about"], "tags": [["saffron"]]})
    model = rec_tag.fit("tagger", pd.concat([posts, lone]), valid=posts[:20], **QUICK)
    assert model.predict(["today again with saffron"], top_k=1).tags[0] == ["saffron"]


@pytest.mark.parametrize("name", [pytest.param("tagger", marks=pytest.mark.slow), "classifier"])
def test_a_saved_model_holds_no_training_text(trained, tmp_path, name):
    model = trained(name)
    stored = b"".join(p.read_bytes() for p in model.save(tmp_path).rglob("*") if p.is_file())
    sentences = planted(model.task.name).train["text"].str.partition(".")[0]
    assert b"football" in stored and not any(text.encode() in stored for text in sentences)
