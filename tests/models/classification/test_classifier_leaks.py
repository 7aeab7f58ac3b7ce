"""What a saved `classifier` holds must not show which texts it learned from."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

import rec_tag
from rec_tag.contracts import Split
from rec_tag.data.read_options import ReadOptions
from rec_tag.export.parts import parts_of
from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.vectors import coarse_mean
from rec_tag.tasks import TASKS
from rec_tag.testing.planted import FILLER, WORDS
from rec_tag.text.tfidf import BagOfTerms
from rec_tag.text.words import Words
from rec_tag.training.run import Run

ROWS = 200
NOISE = 0.03  # The standard error of an AUC on so many rows.
IS_MEMBER = np.arange(2 * ROWS) < ROWS


def auc(scores):
    return roc_auc_score(IS_MEMBER, scores)


@pytest.fixture(scope="module")
def corpus():
    """Generated texts, of which the first half is learned."""
    rng, words = np.random.default_rng(0), sorted(WORDS - set(FILLER))
    classes = rng.integers(4, size=2 * ROWS)
    texts = [
        " ".join([*rng.choice(words[label::4], 2), *rng.choice(words, 4)]) for label in classes
    ]
    rows = pd.DataFrame({"text": texts, "label": np.array(list("abcd"))[classes]})
    return TASKS["classification"].read(rows, ReadOptions())


@pytest.fixture(scope="module")
def scorer(corpus, tiny_bert):
    train = corpus.take(np.arange(ROWS))
    return rec_tag.models.Classifier(encoder=tiny_bert, folds=2).fit(Run(), Split(train, train))


@pytest.fixture(scope="module")
def by_answers(corpus, scorer):
    return auc(scorer.score_all(Run(), corpus.texts)[np.arange(2 * ROWS), corpus.classes])


def test_no_stored_vector_is_near_a_training_text(corpus, scorer, by_answers):
    [(pooling, layer)] = scorer.embeddings
    units = normalize(pooling.encode_all(Run(), corpus.texts) - layer.kernel.mean.all)
    arrays = [
        np.atleast_2d(array.all)
        for array in parts_of([pooling.mean, pooling.probe, layer], FrozenArray)
    ]
    stored = [
        side for array in arrays for side in (array, array.T) if side.shape[1] == units.shape[1]
    ]
    assert len(stored) >= 4
    for vectors in stored:
        assert auc((units @ normalize(vectors).T).max(1)) < min(by_answers, 0.6)
    assert auc((units @ units[:ROWS].T).max(1)) > 0.99  # As it would be with stored texts.


def test_the_tables_of_terms_show_no_more_than_the_answers(corpus, scorer, by_answers):
    bags = [getattr(featurizer, "__self__", None) for featurizer, _ in scorer.terms]
    bags = [bag for bag in bags if isinstance(bag, BagOfTerms)]
    words = Words(tf.constant(corpus.texts))
    assert bags and scorer.boilerplate.index is None
    assert max(auc(bag.known_share(words)) for bag in bags) < by_answers + NOISE


def test_the_kernels_weights_show_little_more_than_the_answers(corpus, scorer, by_answers):
    """One member's scores are not blurred by the others', so they may show a little more."""
    [(pooling, layer)] = scorer.embeddings
    by_kernel = tf.nn.softmax(layer(pooling.encode_all(Run(), corpus.texts))).numpy()
    assert auc(by_kernel[np.arange(2 * ROWS), corpus.classes]) < by_answers + 0.1


def test_terms_that_add_nothing_to_the_encoder_are_not_stored(corpus, tiny_bert, monkeypatch):
    rng = np.random.default_rng(1)  # Not the seed of the corpus, so the words say nothing.
    rows = pd.DataFrame({"text": corpus.texts, "label": rng.choice(["a", "b"], len(corpus))})
    train = TASKS["classification"].read(rows, ReadOptions())
    class_of = dict(zip(train.texts, train.classes, strict=True))

    def vectors(run, encoder, texts):
        classes = np.array([class_of.get(text, 0) for text in texts])
        return np.float32(rng.normal(size=(len(texts), encoder.dimensions)) + classes[:, None] / 2)

    monkeypatch.setattr(Run, "vectors", vectors)
    scorer = rec_tag.models.Classifier(encoder=tiny_bert, folds=2).fit(Run(), Split(train, train))
    assert scorer.embeddings and not scorer.terms


def test_a_coarse_mean_hides_who_was_in_it():
    vectors = np.random.default_rng(0).normal(size=(2 * ROWS, 384))
    assert auc(vectors @ vectors[:ROWS].mean(0)) > 0.8
    assert auc(vectors @ coarse_mean(vectors[:ROWS] + 0.2) - 0.2 * vectors.sum(1)) < 0.65
