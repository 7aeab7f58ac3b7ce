import sys

import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import rec_tag
from rec_tag.contracts import Split
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import OptionError
from rec_tag.models.classification.stack.combiners import BoostedLabels, LogisticProbabilities
from rec_tag.registry import lookup
from rec_tag.tasks import TASKS
from rec_tag.tasks.documents.folds import held_out_folds
from rec_tag.tasks.documents.serving import call_scorer
from rec_tag.testing.serving import check_serves
from rec_tag.training.run import Run
from tests.shuffled_labels import shuffled_labels


def test_nothing_leaks_when_labels_are_shuffled():
    corpus, recipe = shuffled_labels(), lookup("stack").configure({"folds": 2})
    folds = held_out_folds(corpus, 2, np.random.default_rng(0))
    outputs = recipe.out_of_fold(Run(), Split(corpus, corpus), folds)
    classes = corpus.classes[np.concatenate([fold.test for fold in folds])]
    assert len(classes) == len(corpus)
    assert ((outputs.argmax(2) == classes[:, None]).mean(0) < 0.6).all()

    # The members know these rows by heart, but the stack has learned not to believe them.
    stack = recipe.fit(Run(), Split(corpus, corpus))
    members = call_scorer(
        lambda texts: [m.probabilities(texts) for m in stack.members], corpus.texts
    )
    assert all((member.argmax(1) == corpus.classes).mean() > 0.95 for member in members)
    believed = call_scorer(stack.probabilities, corpus.texts)
    assert believed[np.arange(len(corpus)), corpus.classes].mean() < 0.7


def member_outputs(classes, size):
    rng = np.random.default_rng(0)
    truth = rng.choice(classes, 400)
    logits = rng.normal(size=(400, 3, size)) + np.eye(size)[truth, None] * [[0.5], [1], [2]]
    return softmax(logits, axis=2).astype(np.float32), truth


@pytest.mark.parametrize(("classes", "size"), [([0, 1], 2), ([0, 1, 2, 3], 4), ([0, 2], 4)])
def test_the_logistic_combiner_agrees_with_scikit_learn(classes, size):
    outputs, truth = member_outputs(classes, size)
    fitted = LogisticProbabilities.fit(outputs, truth)
    features = softmax(np.log(outputs) / fitted["temperatures"][:, None], axis=2).reshape(400, -1)
    expected = LogisticRegression().fit(features, truth).predict_proba(features)
    found = softmax(LogisticProbabilities(fitted)(outputs), axis=1)
    np.testing.assert_allclose(found[:, classes], expected, atol=2e-3)


@pytest.mark.parametrize(("classes", "size"), [([0, 1], 2), ([0, 1, 2, 3], 4), ([0, 2], 4)])
def test_the_trees_agree_with_xgboost(classes, size):
    outputs, truth = member_outputs(classes, size)
    votes = xgboost.DMatrix(np.eye(size)[outputs.argmax(2)].reshape(400, -1), truth)
    settings = {"objective": "multi:softprob", "num_class": size, "max_depth": 4, "base_score": 0}
    expected = xgboost.train(settings, votes, BoostedLabels.ROUNDS).predict(votes)
    found = softmax(BoostedLabels(BoostedLabels.fit(outputs, truth))(outputs), axis=1)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_stack_of_a_net_and_an_svm_under_xgboost_is_exported(tmp_path):
    model = rec_tag.fit(
        "stack", members="svm,bow_mlp:epochs=1", combiner="xgboost", folds=2, out=tmp_path
    )
    assert model.metrics["accuracy"] > 0.6
    check_serves(model.path, model.service)
    texts = TASKS["classification"].sample().documents.joined()[:20]
    pd.testing.assert_frame_equal(rec_tag.load(tmp_path).predict(texts), model.predict(texts))


def test_members_take_options():
    members = "svm:ngrams=1,3,cost=0.5,kim_cnn:widths=2,3:filters=8,svm"
    svm, cnn, plain = lookup("stack").configure({"members": members}).recipes().values()
    assert (svm.ngrams, svm.cost, cnn.widths, cnn.filters) == ((1, 3), 0.5, (2, 3), 8)
    assert plain.cost == 1


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ("svm,rnn", "rnn: it is a click model"),
        ("smv", "no model 'smv'"),
        ("svm:c=1", "no option"),
        ("svm:refit=true", "--refit has no effect"),
    ],
)
def test_wrong_members_are_named(members, message):
    with pytest.raises(OptionError, match=message):
        rec_tag.fit("stack", members=members, verbose=False)


def test_without_xgboost_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(OptionError, match=r"rec_tag\[xgboost\]"):
        rec_tag.fit("stack", combiner="xgboost", verbose=False)


def test_with_one_text_a_class_the_members_are_averaged():
    rows = pd.DataFrame({"text": list("abc"), "label": list("xyz")})
    members = "svm:keep_single_terms=true,naive_bayes:keep_single_terms=true"
    model = rec_tag.fit("stack", rows, members=members, verbose=False)
    assert model.predict(rows["text"])["label"].tolist() == list("xyz")


def test_a_row_is_held_only_if_its_class_can_be_learned_without_it():
    table = pd.DataFrame({"text": list("abcdefg"), "label": list("xxxyyyz")})
    corpus = TASKS["classification"].read(table, ReadOptions())
    folds = held_out_folds(corpus, 3, np.random.default_rng(0))
    assert sorted(np.concatenate([fold.test for fold in folds])) == [0, 1, 2, 3, 4, 5]
    assert not any(np.isin(fold.test, fold.train).any() for fold in folds)
