import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer

import rec_tag
from rec_tag.errors import DataError, OptionError, StorageError
from rec_tag.estimators import TextClassifier, TextTagger
from rec_tag.testing.planted import planted

TEXTS, CLASSES = planted("classification").test.to_dict("list").values()
POSTS, TAGS = planted("tagging").train[:200].to_dict("list").values()
PETS = [f"{animal} number {n}" for n in range(6) for animal in ("cat", "dog")]


@pytest.fixture(scope="module")
def classifier():
    return TextClassifier("svm", cost=2).fit(TEXTS, CLASSES)


@pytest.mark.parametrize(("kind", "name"), [(TextClassifier, "svm"), (TextTagger, "ovr_svm")])
def test_options_are_parameters(kind, name):
    original = kind(name, seed=3, cost=2)
    copy = clone(original).set_params(ngrams=(1, 1), seed=4)
    assert original.get_params() == {"model": name, "seed": 3, "verbose": False, "cost": 2}
    assert copy.get_params() == original.get_params() | {"ngrams": (1, 1), "seed": 4}
    assert "cost=2" in repr(copy)
    with pytest.raises(ValueError, match="Did you mean 'cost'"):
        copy.set_params(costs=1)
    with pytest.raises(NotFittedError):
        copy.predict(TEXTS)


def test_grid_search_over_a_pipeline_finds_the_option_that_matters():
    texts = [f"{pair} {n}" for n in range(12) for pair in ("DOG BITES MAN", "MAN BITES DOG")]
    pipeline = make_pipeline(FunctionTransformer(np.char.lower), TextClassifier("svm"))
    search = GridSearchCV(pipeline, {"textclassifier__ngrams": [(1, 1), (2, 2)]}, cv=2)
    search.fit(texts, [0, 1] * 12)
    assert is_classifier(pipeline)
    assert search.best_params_ == {"textclassifier__ngrams": (2, 2)}
    assert search.predict(["MAN BITES DOG"]).tolist() == [1]


def test_cross_validation_scores_probabilities():
    scores = cross_val_score(
        TextClassifier("naive_bayes"), PETS, [7, 10] * 6, cv=2, scoring="roc_auc"
    )
    assert scores.tolist() == [1, 1]


@pytest.mark.parametrize(
    "labels",
    [np.array([10, 9]), np.array([True, False]), np.array([2.0, -1.0]), np.array(["a", "A"])],
)
def test_labels_come_back_as_they_were_given(labels):
    found = TextClassifier("naive_bayes").fit(PETS, np.tile(labels, 6)).predict(["cat", "dog"])
    assert found.dtype == labels.dtype
    assert found.tolist() == labels.tolist()


def test_texts_may_be_tokens_a_series_or_a_table(classifier):
    expected = classifier.predict_proba(TEXTS)
    assert (classifier.classes_[expected.argmax(1)] == CLASSES).mean() > 0.95
    series = pd.Series(TEXTS, index=range(len(TEXTS), 0, -1))
    for texts in (
        [text.split() for text in TEXTS],
        series,
        series.to_frame("text"),
        np.array(TEXTS),
    ):
        np.testing.assert_allclose(classifier.predict_proba(texts), expected)
    assert len(classifier.predict(["", None, "the"])) == 3


def test_a_fitted_model_is_saved_and_never_pickled(classifier, tmp_path):
    with pytest.raises(StorageError, match=r"model_\.save"):
        pickle.dumps(classifier)
    assert clone(classifier).__getstate__()["model"] == "svm"  # What n_jobs sends to its workers.
    loaded = rec_tag.load(classifier.model_.save(tmp_path))
    assert loaded.predict(TEXTS)["label"].tolist() == classifier.predict(TEXTS).tolist()


@pytest.mark.parametrize(
    ("estimator", "X", "y", "error", "message"),
    [
        (TextClassifier("ovr_svm"), PETS, [0, 1] * 6, OptionError, "is a tagging model"),
        (TextClassifier("svm"), "a text", [0, 1] * 3, DataError, "lone text"),
        (TextClassifier("svm"), np.eye(12), [0, 1] * 6, DataError, "no vectorizer"),
        (TextClassifier("svm"), PETS, [0, 1], ValueError, "inconsistent numbers"),
        (TextClassifier("svm"), PETS, ["a", None] * 6, DataError, "no label in row 1"),
        (TextClassifier("svm"), PETS, [0.5, 1.2] * 6, ValueError, "continuous"),
        (TextTagger("ovr_svm"), PETS, ["a b"] * 12, DataError, "list of tags"),
    ],
)
def test_wrong_input_is_named(estimator, X, y, error, message):
    with pytest.raises(error, match=message):
        estimator.fit(X, y)


def test_a_tagger_is_cross_validated_on_lists_of_tags():
    assert cross_val_score(TextTagger("ovr_svm"), POSTS, TAGS, cv=2).min() > 0.8


def test_a_tagger_keeps_the_type_of_its_tags():
    tagger = TextTagger("ovr_svm").fit(PETS, [[30, 4], [200]] * 6)
    assert list(map(sorted, tagger.predict(["cat", "dog", ""]))) == [[4, 30], [200], []]
    assert tagger.classes_[tagger.predict_proba(["dog"]).argmax()] == 200
    assert tagger.score(["cat", "dog"], [[4], [200, 5]]) == pytest.approx(2 * 2 / 6)


def test_a_tagger_answers_a_matrix_with_a_matrix():
    matrix = np.pad(MultiLabelBinarizer().fit_transform(TAGS), [(0, 0), (1, 0)])
    tagger = TextTagger("ovr_svm").fit(POSTS, sparse.csr_array(matrix))
    assert (tagger.predict(POSTS) == matrix).mean() > 0.95
    assert tagger.predict_proba(POSTS).shape == matrix.shape
    assert tagger.score(POSTS, matrix) > 0.9
