import copy

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer
from sklearn.utils import estimator_checks

import rec_tag
from rec_tag.errors import DataError, OptionError
from rec_tag.estimators import TextClassifier, TextTagger
from rec_tag.testing.planted import planted

TEXTS, CLASSES = planted("classification").train.to_dict("list").values()
POSTS, TAGS = planted("tagging").train.to_dict("list").values()
# With 400 rows or more, a fit is quick: it doesn't cross-validate.
PAIRS = 450
PETS = [f"{animal} number {n}" for n in range(PAIRS) for animal in ("cat", "dog")]


@pytest.fixture(scope="module")
def classifier():
    return TextClassifier("svm", cost=2).fit(TEXTS, CLASSES)


@pytest.mark.parametrize(("kind", "name"), [(TextClassifier, "svm"), (TextTagger, "ovr_svm")])
def test_options_are_parameters(kind, name):
    original = kind(name, seed=3, cost=2)
    other = clone(original).set_params(ngrams=(1, 1), seed=4)
    assert original.get_params() == {"model": name, "seed": 3, "verbose": False, "cost": 2}
    assert other.get_params() == original.get_params() | {"ngrams": (1, 1), "seed": 4}
    assert "cost=2" in repr(other)
    with pytest.raises(ValueError, match="Did you mean 'cost'"):
        other.set_params(costs=1)
    with pytest.raises(NotFittedError):
        other.predict(TEXTS)


@pytest.mark.slow
def test_grid_search_over_a_pipeline_finds_the_option_that_matters():
    texts = [f"{pair} {n}" for n in range(PAIRS) for pair in ("DOG BITES MAN", "MAN BITES DOG")]
    pipeline = make_pipeline(FunctionTransformer(np.char.lower), TextClassifier("svm"))
    search = GridSearchCV(pipeline, {"textclassifier__ngrams": [(1, 1), (2, 2)]}, cv=2)
    search.fit(texts, [0, 1] * PAIRS)
    assert is_classifier(pipeline)
    assert search.best_params_ == {"textclassifier__ngrams": (2, 2)}
    assert search.predict(["MAN BITES DOG"]).tolist() == [1]


def test_cross_validation_scores_probabilities():
    scores = cross_val_score(
        TextClassifier("naive_bayes"), PETS, [7, 10] * PAIRS, cv=2, scoring="roc_auc"
    )
    assert scores.tolist() == [1, 1]


@pytest.mark.parametrize(
    "labels",
    [np.array([10, 9]), np.array([True, False]), np.array([2.0, -1.0]), np.array(["a", "A"])],
)
def test_labels_come_back_as_they_were_given(labels):
    found = TextClassifier("naive_bayes").fit(PETS, np.tile(labels, PAIRS)).predict(["cat", "dog"])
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


def test_a_fitted_estimator_is_pickled_and_copied(classifier, tmp_path):
    joblib.dump(classifier, tmp_path / "classifier.joblib")
    restored = copy.deepcopy(joblib.load(tmp_path / "classifier.joblib"))
    assert restored.model_ is not classifier.model_
    np.testing.assert_allclose(restored.predict_proba(TEXTS), classifier.predict_proba(TEXTS))
    loaded = rec_tag.load(restored.model_.save(tmp_path / "saved"))
    assert loaded.predict(TEXTS)["label"].tolist() == classifier.predict(TEXTS).tolist()


@pytest.mark.slow
def test_fitted_estimators_come_back_from_other_processes():
    members = [(name, TextClassifier(name)) for name in ("svm", "naive_bayes")]
    voters = VotingClassifier(members, voting="soft", n_jobs=2).fit(TEXTS, CLASSES)
    assert voters.score(TEXTS, CLASSES) > 0.95
    found = cross_validate(members[0][1], TEXTS, CLASSES, cv=2, n_jobs=2, return_estimator=True)
    assert min(each.score(TEXTS, CLASSES) for each in found["estimator"]) > 0.8


@pytest.mark.parametrize("estimator", [TextClassifier(), TextTagger()], ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_estimator_tags_renamed,
        estimator_checks.check_estimators_unfitted,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_mixin_order,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_set_params,
        estimator_checks.check_valid_tag_types,
    ],
)
def test_scikit_learns_checks_that_need_no_data(check, estimator):
    check(type(estimator).__name__, estimator)


class OnNumbers(TextClassifier):
    """Writes each row of numbers as words, since scikit-learn's checks fit on numbers."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = False  # Or the checks would flatten their matrices.
        return tags

    def fit(self, X, y):
        return super().fit(self.as_texts(X), y)

    def predict_proba(self, X):
        return super().predict_proba(self.as_texts(X))

    @staticmethod
    def as_texts(X):
        letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
        cells = letters[np.floor(2 * np.asarray(X, float)).astype(int) % len(letters)]
        return [" ".join(map(np.add, letters, row, strict=True)) for row in cells]


@pytest.mark.slow
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_classifiers_classes,
        estimator_checks.check_classifiers_one_label,
        estimator_checks.check_classifiers_regression_target,
        estimator_checks.check_dict_unchanged,
        estimator_checks.check_dont_overwrite_parameters,
        estimator_checks.check_estimators_fit_returns_self,
        estimator_checks.check_estimators_overwrite_params,
        estimator_checks.check_estimators_pickle,
        estimator_checks.check_fit_check_is_fitted,
        estimator_checks.check_fit_idempotent,
        estimator_checks.check_fit_score_takes_y,
        # Not the check of sample order: its tolerance, 1e-7, is below float32's rounding.
        estimator_checks.check_methods_subset_invariance,
        estimator_checks.check_pipeline_consistency,
        estimator_checks.check_requires_y_none,
        estimator_checks.check_supervised_y_2d,
        estimator_checks.check_supervised_y_no_nan,
    ],
)
def test_scikit_learns_checks_that_fit(check):
    check("OnNumbers", OnNumbers("naive_bayes"))


@pytest.mark.parametrize(
    ("estimator", "X", "y", "error", "message"),
    [
        (TextClassifier("ovr_svm"), PETS, [0, 1] * PAIRS, OptionError, "is a tagging model"),
        (TextClassifier("svm", threshold=0.5), PETS, [0, 1] * PAIRS, OptionError, "always gives"),
        (TextClassifier("svm"), "a text", [0, 1] * 3, DataError, "lone text"),
        (TextClassifier("svm"), np.eye(12), [0, 1] * PAIRS, DataError, "no vectorizer"),
        (TextClassifier("svm"), PETS, [0, 1], ValueError, "inconsistent numbers"),
        (TextClassifier("svm"), PETS, ["a", None] * PAIRS, DataError, "no label in row 1"),
        (TextClassifier("svm"), PETS, [0.5, 1.2] * PAIRS, ValueError, "continuous"),
        (TextTagger("ovr_svm"), PETS, ["a b"] * len(PETS), DataError, "list of tags"),
    ],
)
def test_wrong_input_is_named(estimator, X, y, error, message):
    with pytest.raises(error, match=message):
        estimator.fit(X, y)


def test_class_weight_raises_the_rare_class():
    rare = np.arange(len(PETS)) % 10 == 0  # A fifth of the cats, and no dog.
    texts = [f"{text[:3]} {n}{n}{n}x" for n, text in enumerate(PETS)]
    plain, balanced = (
        TextClassifier("naive_bayes", class_weight=weight).fit(texts, rare).predict(["cat", "dog"])
        for weight in (None, "balanced")
    )
    assert (plain.tolist(), balanced.tolist()) == ([False, False], [True, False])


def test_a_tagger_learns_from_rows_with_no_tag():
    tagger = TextTagger("ovr_svm").fit(PETS, [["cat"], []] * PAIRS)
    assert tagger.predict(["cat number", "dog number"]) == [["cat"], []]


@pytest.mark.slow
def test_a_tagger_is_cross_validated_on_lists_of_tags():
    tags = [["cat", "purrs"], ["dog"]] * PAIRS
    assert cross_val_score(TextTagger("ovr_svm"), PETS, tags, cv=2).min() > 0.8


def test_a_tagger_keeps_the_type_of_its_tags():
    tagger = TextTagger("ovr_svm").fit(PETS, [[30, 4], [200]] * PAIRS)
    assert list(map(sorted, tagger.predict(["cat", "dog", ""]))) == [[4, 30], [200], []]
    assert tagger.classes_[tagger.predict_proba(["dog"]).argmax()] == 200
    assert tagger.score(["cat", "dog"], [[4], [200, 5]]) == pytest.approx(2 * 2 / 6)


def test_a_tagger_answers_a_matrix_with_a_matrix():
    matrix = np.pad(MultiLabelBinarizer().fit_transform(TAGS), [(0, 0), (1, 0)])
    tagger = TextTagger("ovr_svm").fit(POSTS, sparse.csr_array(matrix))
    assert (tagger.predict(POSTS) == matrix).mean() > 0.95
    assert tagger.predict_proba(POSTS).shape == matrix.shape
    assert tagger.score(POSTS, matrix) > 0.9
