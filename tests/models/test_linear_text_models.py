import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.svm import LinearSVC

from rec_tag.contracts import Split
from rec_tag.data.read_options import ReadOptions
from rec_tag.data.text_samples import classification_sample, tagging_sample
from rec_tag.models.tagging import ovr_svm
from rec_tag.registry import lookup
from rec_tag.tasks import TASKS
from rec_tag.tasks.documents.serving import call_scorer
from rec_tag.training.run import Run

CLASSES = TASKS["classification"].read(classification_sample(200), ReadOptions())
TAGS = TASKS["tagging"].read(tagging_sample(200), ReadOptions())


def fitted(name, corpus, **options):
    """The Scorer, and its matrix of the training texts."""
    scorer = lookup(name).configure(options).fit(Run(), Split(corpus, corpus))
    return scorer, scorer.bag.matrix(corpus.texts)


@pytest.mark.parametrize(
    ("options", "library"),
    [
        ({"weighting": "counts"}, MultinomialNB(alpha=0.1)),
        ({"variant": "bernoulli"}, BernoulliNB(alpha=0.1)),
    ],
)
def test_naive_bayes_agrees_with_scikit_learn(options, library):
    scorer, matrix = fitted("naive_bayes", CLASSES.take(np.arange(100)), **options)
    library.fit(matrix.astype(float), CLASSES.classes[:100])
    expected = library.predict_proba(scorer.bag.matrix(CLASSES.texts))
    np.testing.assert_allclose(
        call_scorer(scorer.probabilities, CLASSES.texts), expected, atol=1e-4
    )


@pytest.mark.parametrize("first_class", [0, len(CLASSES.names) - 2])
def test_svm_agrees_with_scikit_learn_and_never_gives_an_absent_class(first_class):
    train = CLASSES.take(CLASSES.classes >= first_class)
    scorer, matrix = fitted("svm", train)
    margins = LinearSVC().fit(matrix, train.classes).decision_function(matrix)
    expected = softmax(np.c_[-margins, margins] if first_class else margins, axis=1)
    found = call_scorer(scorer.probabilities, train.texts)
    np.testing.assert_allclose(found[:, first_class:], expected, atol=3e-3)


def test_ovr_svm_agrees_with_scikit_learn(monkeypatch):
    monkeypatch.setattr(ovr_svm, "TAGS_PER_CHECKPOINT", 7)
    scorer, matrix = fitted("ovr_svm", TAGS, prune=0)
    library = OneVsRestClassifier(LinearSVC()).fit(matrix, TAGS.labels.toarray())
    expected = expit(library.decision_function(matrix))
    tags, scores, _ = call_scorer(lambda texts: scorer.rank(texts, 5), TAGS.texts)
    np.testing.assert_allclose(scores, np.take_along_axis(expected, tags, 1), atol=3e-3)
    np.testing.assert_allclose(scores, -np.sort(-expected)[:, :5], atol=3e-3)
    pruned, _ = fitted("ovr_svm", TAGS)
    kept = [np.count_nonzero(each.linear.linear.common.all) for each in (pruned, scorer)]
    assert kept[0] < kept[1]
